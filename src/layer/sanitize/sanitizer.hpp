#pragma once

#include "layer/kernel_tallies.hpp"
#include "layer/sanitize/twin_arguments.hpp"
#include "layer/tracking.hpp"

namespace cldoctor::trace {

/// A launch that the program is making.
struct CountedLaunch {
    std::shared_ptr<QueueChecks> queue;
    KernelState kernel;
    KernelOrigin origin;
    KernelTally* tally = nullptr; ///< Null if the kernel or the queue is not known, or there is no room.
    std::uint64_t number = 0;
    LaunchOrder order;
};

/// `sanitize`. Launches each kernel's twin in its place, on the program's own buffers, and collects the faults when the
/// program waits. A kernel that has no twin gets guard zones.
class Sanitizer {
public:
    Sanitizer(const Tracking& tracking, const std::string& folder);

    /// Makes any call that is not answered already.
    void pass_on(TracedCall& call);

    // The steps of a launch, for `verify`, `--watch` and `profile` too.
    CountedLaunch count(const Call& call);
    /// Throws NoTwin.
    std::shared_ptr<BuiltTwin> twin_for(const CountedLaunch& launch);
    /// Null if Clang has not read the kernel.
    std::shared_ptr<const TwinKernel> description_of(const CountedLaunch& launch);
    /// Null unless the kernel's program has variables. They are either those of its twins or those of its originals.
    std::shared_ptr<BuiltTwin> twin_with_variables(const CountedLaunch& launch);
    /// These two throw NoTwin, and then the call has not been made. The first is for a caller that has the turn.
    std::size_t enqueue_twin(TracedCall& call, const CountedLaunch& launch, const BuiltTwin& twin,
                             const AllocationCopies& copies = {});
    void launch_twin(TracedCall& call, const CountedLaunch& launch, const BuiltTwin& twin);
    /// One that was wanted has an `obstacle`, and gets guard zones.
    void launch_original(TracedCall& call, const CountedLaunch& launch, std::optional<std::string> obstacle);
    void collect();

private:
    void launch(TracedCall& call);
    std::shared_ptr<QueueChecks> checks_of_queue(const Call& call);
    /// Returns the checks that have no room.
    Checks add_written_bits(const CountedLaunch& launch, const TwinKernel& kernel, TwinArguments& arguments);

    Tracking tracking_;
    SanitizeRequest request_;
    KernelTallies tallies_{tracking_.recorder.record};
    WrittenBits written_{tracking_.recorder, tracking_.objects};
    Twins twins_;
    std::atomic<bool> has_pending_{false};
    /// A twin serves all of a kernel's objects, so it is given its arguments and launched under this.
    std::recursive_mutex launching_;
    std::mutex collecting_;
    std::mutex mutex_;
    /// By the ledger's id of the queue.
    std::map<std::uint32_t, std::pair<cl_command_queue, std::shared_ptr<QueueChecks>>> queues_;
};

} // namespace cldoctor::trace
