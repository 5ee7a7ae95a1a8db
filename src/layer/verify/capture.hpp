#pragma once

#include "layer/sanitize/sanitizer.hpp"
#include "layer/verify/snapshot.hpp"
#include "protocol/captured.hpp"

namespace cldoctor::trace {

struct CapturedLaunch {
    Captured about;
    const TwinProgram* variables_of = nullptr; ///< If its program has variables.
    std::string variables;                     ///< Their contents before the launch, if those are known.
    std::string source;                        ///< In place of its program's, if it has one.
    Launch launch;
    std::string file; ///< Empty unless it has been saved.
};

CaptureRequest capture_request_in(const std::string& folder);

/// Throws Uncapturable unless the launch can be waited for, and its memory read.
Snapshot snapshot_of(const Tracking& tracking, const TracedCall& call, const CountedLaunch& launch);

/// Saves launches, and builds that fail, for the front to replay.
class Capture {
public:
    Capture(const Tracking& tracking, std::string folder);

    /// `pass_on` makes the call.
    void build(TracedCall& call, const SharedRecipe& recipe, const std::function<void()>& pass_on);

    /// Saves the launch with its arguments, or notes why it cannot.
    void begin(TracedCall& call, const CountedLaunch& launch, const Snapshot& snapshot, CapturedLaunch& captured);
    /// Waits for a launch that was saved, and saves its outcome.
    void finish(TracedCall& call, const Snapshot& snapshot, const CapturedLaunch& captured);

    const CaptureRequest request;
    UnwrittenMemory unwritten;

private:
    void reserve_room(CapturedLaunch& captured, std::uint64_t bytes);
    /// Returns the name of its file, or nothing.
    std::string save(TracedCall& call, cl_device_id device, Captured& captured, const Launch* launch);

    Tracking tracking_;
    std::string folder_;
    std::mutex mutex_;
    std::set<std::uint64_t> failed_builds_;
};

} // namespace cldoctor::trace
