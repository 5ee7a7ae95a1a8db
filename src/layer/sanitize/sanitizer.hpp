#pragma once

#include "layer/bounds.hpp"
#include "layer/kernel_tallies.hpp"
#include "layer/sanitize/twin_arguments.hpp"

namespace cldoctor::trace {

/// `sanitize`. Launches each kernel's twin in its place, on the program's own buffers, and collects the faults when the
/// program waits. A kernel that has no twin gets guard zones.
class Sanitizer {
public:
    Sanitizer(Recorder& recorder, Objects& objects, Waits& waits, Launches& launches, Bounds& bounds,
              Directory& directory, const std::string& folder);

    /// Makes any call that is not answered already.
    void pass_on(TracedCall& call);

private:
    void launch(TracedCall& call);
    /// Throws NoTwin, and then the call has not been made.
    void launch_twin(TracedCall& call, const KernelState& kernel, const KernelOrigin& origin, QueueChecks& queue,
                     KernelTally& tally, std::uint64_t number);
    std::shared_ptr<QueueChecks> checks_of_queue(const Call& call);
    void collect();

    Recorder& recorder_;
    Objects& objects_;
    Waits& waits_;
    Launches& launches_;
    Bounds& bounds_;
    SanitizeRequest request_;
    Programs programs_{recorder_};
    KernelTallies tallies_{recorder_.record};
    WrittenBits written_{recorder_, objects_};
    Twins twins_;
    std::atomic<bool> has_svm_{false};
    std::atomic<bool> has_pending_{false};

    /// A twin serves all of a kernel's objects, so it is given its arguments and launched under this.
    std::recursive_mutex launching_;
    std::mutex collecting_;
    std::mutex mutex_;
    /// By the ledger's id of the queue.
    std::map<std::uint32_t, std::pair<cl_command_queue, std::shared_ptr<QueueChecks>>> queues_;
};

} // namespace cldoctor::trace
