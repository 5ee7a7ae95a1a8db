#pragma once

#include "layer/verify/capture.hpp"

namespace cldoctor::trace {

/// `profile`, beside the timings. Captures a launch of each kernel for trials, and looks whether uploads change
/// anything.
class Profiling {
public:
    Profiling(const Tracking& tracking, Sanitizer& sanitizer, const std::string& folder)
        : tracking_(tracking), sanitizer_(sanitizer), capture_(tracking, folder) {}

    /// Makes any call that is not answered already.
    void pass_on(TracedCall& call);

private:
    void launch(TracedCall& call);
    void compare_upload(TracedCall& call, const api::clEnqueueWriteBuffer& write);
    /// Waits for what the call would wait for, and then does work of cldoctor's own, whose time does not count.
    void aside(TracedCall& call, const std::function<void()>& work);

    Tracking tracking_;
    Sanitizer& sanitizer_;
    Capture capture_;
    std::mutex mutex_;
    std::map<const KernelTally*, std::uint64_t> largest_captured_; ///< In work-items.
    std::map<SiteId, std::uint64_t> uploads_;
    std::map<cl_mem, const void*> read_to_; ///< Where each buffer was last read to.
};

} // namespace cldoctor::trace
