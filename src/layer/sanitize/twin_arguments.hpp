#pragma once

#include "layer/sanitize/queue_checks.hpp"
#include "layer/sanitize/twins.hpp"
#include "layer/sanitize/written_bits.hpp"
#include "protocol/twin_layout.hpp"

namespace cldoctor::trace {

/// The arguments of one launch of a twin: the program's own, and their shadows.
class TwinArguments {
public:
    /// Throws NoTwin.
    TwinArguments(const BuiltKernel& twin, const KernelState& kernel, const KernelOrigin& origin);

    // Each of these returns false if there is no room for the shadows, which are then left out.
    bool add_written_bits(WrittenBits& bits, cl_device_id device);
    bool add_slots(QueueChecks& queue, Held<cl_event>& cleared);

    /// Throws NoTwin.
    void set(cl_mem table) const;
    void describe(TwinLaunch& launch) const;

    TwinLayout layout;
    QueueChecks::Slots* slots = nullptr;

private:
    const BuiltKernel& twin_;
    const KernelState& kernel_;
    const KernelOrigin& origin_;
    std::map<std::uint64_t, std::shared_ptr<_cl_mem>> bits_; ///< By argument.
};

} // namespace cldoctor::trace
