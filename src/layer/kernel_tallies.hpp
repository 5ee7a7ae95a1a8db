#pragma once

#include "layer/programs.hpp"

namespace cldoctor::trace {

/// Counts the launches of each kernel on each device.
class KernelTallies {
public:
    explicit KernelTallies(Record& record) : record_(record) {}

    /// Returns the kernel's tally, which is null if there is no room for it, and the number of this launch.
    std::pair<KernelTally*, std::uint64_t> count_launch(const KernelState& kernel, const KernelOrigin& origin,
                                                        cl_device_id device) {
        const std::uint64_t identity =
            hash_of(kernel.name, (origin.program ? origin.program->hash : 0) + word_of(device));
        const std::lock_guard lock(mutex_);
        record_.latest_kernel = identity;
        if (!tallies_.contains(identity)) {
            if (record_.kernel_count == record_.kernels.size()) {
                ++record_.kernels_left_out;
                return {nullptr, 0};
            }
            tallies_[identity] =
                &(record_.kernels[record_.kernel_count++] = {.identity = identity, .name = kernel.name_id});
        }
        KernelTally* const tally = tallies_[identity];
        return {tally, ++tally->launches};
    }

private:
    Record& record_;
    std::mutex mutex_;
    std::map<std::uint64_t, KernelTally*> tallies_;
};

} // namespace cldoctor::trace
