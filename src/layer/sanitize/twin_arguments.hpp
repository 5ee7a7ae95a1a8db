#pragma once

#include "layer/sanitize/queue_checks.hpp"
#include "layer/sanitize/twins.hpp"
#include "layer/sanitize/written_bits.hpp"

namespace cldoctor::trace {

/// The arguments of one launch of a twin: the program's own, and where the shadows of each lie.
class TwinArguments {
public:
    /// Throws NoTwin.
    TwinArguments(const TwinProgram& program, const BuiltKernel& twin, const KernelState& kernel,
                  const KernelOrigin& origin);

    // Each of these returns false if there is no room for the shadows, which are then left out.
    bool add_written_bits(WrittenBits& bits, cl_device_id device);
    bool add_slots(QueueChecks& queue, Held<cl_event>& cleared);
    /// Returns the checks that have no room.
    Checks add_local_shadows(Checks wanted);

    /// `launch` is the first word about it, and `flags` go into the second. Throws NoTwin.
    void set(cl_mem table, std::uint64_t launch, std::uint64_t flags) const;
    void describe(TwinLaunch& launch) const;

    QueueChecks::Slots* slots = nullptr;

private:
    struct Pointer {
        std::size_t index = 0;
        ParameterUse use = ParameterUse::value;
        cl_mem whole = nullptr;
        std::uint64_t start = 0; ///< In `whole`.
        std::uint64_t size = 0;
        std::uint64_t flags = 0;
        std::uint64_t slot_position = 0;
        std::shared_ptr<_cl_mem> bits;
    };

    const TwinProgram& program_;
    const BuiltKernel& twin_;
    const KernelState& kernel_;
    const KernelOrigin& origin_;
    std::vector<Pointer> pointers_;
    std::uint64_t local_flags_ = 0;
    std::uint64_t shadowed_local_bytes_ = 0;
    std::uint64_t local_shadow_size_ = 0;
};

} // namespace cldoctor::trace
