#pragma once

#include "trace/library/objects.hpp"

namespace cldoctor::trace {

inline bool is_launch(const Call& call) {
    return call.entry == Entry::clEnqueueNDRangeKernel || call.entry == Entry::clEnqueueTask;
}

/// Follows kernels' arguments and launches.
class Launches {
public:
    Launches(Journal& journal, Objects& objects) : journal_(journal), objects_(objects) {}

    void before(Call& call);
    void after(Call& call);

    /// Empty for a kernel that was made out of sight.
    KernelState kernel_of(const Call& call);

    /// Returns whether the program holds the kernel, which leaves nothing else to check in the call.
    bool set_argument(Call& call);

private:
    void launch(Call& call);

    Journal& journal_;
    Objects& objects_;
};

/// Such as: kernel "sort", global size 1024, local size 64.
std::string describe_launch(const Call& call, const KernelState& kernel);

} // namespace cldoctor::trace
