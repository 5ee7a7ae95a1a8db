#pragma once

#include "trace/library/bounds.hpp"
#include "trace/library/timings.hpp"

namespace cldoctor::trace {

/// All that is done around one process's calls.
class Tracer {
public:
    /// Null if cldoctor cannot be reached, and calls are only to be passed on. The child of a fork gets another.
    static Tracer* current();

    /// Says how calls get here, before the first.
    static void announce(const std::string& loader, bool through_stand_in);

    void before(Call& call, std::size_t argument_count);
    void after(Call& call);

private:
    Tracer(Record& record, const Directory& directory, bool forked);

    static Tracer* attach();
    void check_version(Call& call);
    void note_surroundings();
    void note_failure(Call& call);

    Journal journal_;
    Objects objects_{journal_};
    Waits waits_{journal_, objects_};
    Launches launches_{journal_, objects_};
    std::optional<Bounds> bounds_;
    std::optional<Timings> timings_;
    std::atomic<bool> forked_;
    std::atomic<bool> knows_surroundings_{false};
};

} // namespace cldoctor::trace
