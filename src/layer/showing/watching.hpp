#pragma once

#include "layer/showing/summaries.hpp"
#include "layer/verify/capture.hpp"
#include "protocol/watched.hpp"

namespace cldoctor::trace {

/// `trace --watch`. Sums up the memory of the chosen kernels before and after each launch.
class Watching {
public:
    Watching(const Tracking& tracking, Sanitizer& sanitizer, const std::string& folder);

    /// Makes any call that is not answered already.
    void pass_on(TracedCall& call);

private:
    /// Of the kernels of one name. A program may build several.
    struct KernelHistory {
        std::uint64_t launches = 0;
        std::uint64_t digest = 0;
        bool had_non_finite = false;
    };

    struct CopiedMemory {
        const Snapshot::Region* region;
        Held<cl_mem> before;
        Held<cl_mem> after;
    };

    void launch(TracedCall& call);
    void make_launch(TracedCall& call, const CountedLaunch& launch);
    /// Throws Uncapturable and NoTwin. `is_made` says whether the call has been made by then.
    void watch(TracedCall& call, const CountedLaunch& launch, std::uint64_t number, bool& is_made);
    void record(const Call& call, WatchedLaunch launch, const std::vector<CopiedMemory>& copies);

    Tracking tracking_;
    Sanitizer& sanitizer_;
    std::string folder_;
    CaptureRequest request_;
    std::recursive_mutex mutex_;
    Summaries summaries_;
    std::map<std::string, KernelHistory> histories_;
};

} // namespace cldoctor::trace
