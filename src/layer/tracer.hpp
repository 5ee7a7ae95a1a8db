#pragma once

#include "layer/activity.hpp"
#include "layer/allocations.hpp"
#include "layer/bounds.hpp"
#include "layer/debugger.hpp"
#include "layer/hazards.hpp"
#include "layer/showing/profiling.hpp"
#include "layer/showing/watching.hpp"
#include "layer/timings.hpp"
#include "layer/verify/screening.hpp"

namespace cldoctor::trace {

/// All that is done around one process's calls.
class Tracer {
public:
    /// Null if cldoctor cannot be reached, and calls are only to be passed on. The child of a fork gets another.
    static Tracer* current();

    /// Says how calls get here, before the first.
    static void announce(const std::string& loader, bool through_stand_in);

    /// Makes the call, with all that goes before and after it.
    void trace(TracedCall& call);

private:
    Tracer(Record& record, Directory& directory, bool forked);

    static Tracer* attach();
    void before(TracedCall& call);
    void pass_on(TracedCall& call);
    void after(TracedCall& call);
    void note_host_memory(TracedCall& call);
    void trace_fetched_function(TracedCall& call);
    void check_version(TracedCall& call);
    void note_surroundings();
    void note_failure(TracedCall& call);

    Recorder recorder_;
    Objects objects_{recorder_};
    Waits waits_{recorder_, objects_};
    Launches launches_{recorder_, objects_};
    Hazards hazards_;
    Allocations allocations_{recorder_, objects_};
    DebuggerStops debugger_{recorder_.record};
    ActivityCount activity_{recorder_, objects_};
    std::optional<Bounds> bounds_;
    Programs programs_{recorder_};
    std::optional<Sanitizer> sanitizer_;
    std::optional<Screening> screening_;
    std::optional<Watching> watching_;
    std::optional<Profiling> profiling_;
    std::optional<Timings> timings_;
    std::atomic<bool> forked_;
    std::atomic<bool> knows_surroundings_{false};
};

} // namespace cldoctor::trace
