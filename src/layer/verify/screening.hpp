#pragma once

#include "layer/verify/capture.hpp"

namespace cldoctor::trace {

/// `verify`. Each launch's twin runs first, and then the original on the same inputs. A launch is captured if it is its
/// kernel's first, if a witness has time for it, if the twin finds a new fault, or if the two differ more than before.
class Screening {
public:
    Screening(const Tracking& tracking, Sanitizer& sanitizer, const std::string& folder)
        : tracking_(tracking), sanitizer_(sanitizer), capture_(tracking, folder) {}

    /// Makes any call that is not answered already. A build comes with its recipe, if that is known.
    void pass_on(TracedCall& call, const SharedRecipe& recipe);

private:
    struct ScreenedLaunch : CountedLaunch {
        bool is_wanted = false;
        std::optional<Snapshot> snapshot; ///< If its memory can be read and waited for.
        CapturedLaunch captured;
    };

    /// What has been captured of a kernel.
    struct History {
        bool has_first = false;
        int faults = 0;
        int differences = 0;
        int largest_difference = no_difference;
    };

    void launch(TracedCall& call);
    /// Throws Uncapturable.
    void take_snapshot(const TracedCall& call, ScreenedLaunch& launch);
    /// A replay gets a buffer for each allocation, so its kernel must move the pointers itself. Throws Uncapturable.
    std::string source_for_pointers(const ScreenedLaunch& launch, const Snapshot& snapshot);
    void capture_beforehand(TracedCall& call, ScreenedLaunch& launch);
    /// These throw NoTwin, and then the call has not been made. The second returns why it could not be, or nothing.
    void launch_with_twin(TracedCall& call, ScreenedLaunch& launch);
    const char* launch_both(TracedCall& call, ScreenedLaunch& launch, const BuiltTwin& twin);
    void capture_afterwards(TracedCall& call, ScreenedLaunch& launch, bool has_new_fault,
                            std::pair<int, bool> difference);
    /// Returns the kernels whose results may have reached the launch, and passes them on to its buffers.
    std::uint64_t follow_results(const CountedLaunch& launch);

    Tracking tracking_;
    Sanitizer& sanitizer_;
    Capture capture_;
    std::mutex mutex_;
    std::map<const KernelTally*, History> histories_;
    std::map<cl_mem, std::uint64_t> upstream_;
};

} // namespace cldoctor::trace
