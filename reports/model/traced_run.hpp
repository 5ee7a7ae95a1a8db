#pragma once

#include "model/incident.hpp"

namespace cldoctor {

/// `interrupted` is for a program that ended after Ctrl-C, and `left_running` for one that did not.
NAMED_ENUM(ProgramEnd, ended, timed_out, interrupted, left_running)

struct ProcessSummary {
    std::uint32_t id = 0;
    std::string program;
    int bits = 0;
    std::string loader;
    std::string route; ///< "layer" or "stand-in".
    std::uint64_t calls = 0;
    Strings arguments;
};

/// What a program did with OpenCL.
struct ProgramActivity {
    Strings devices; ///< The names of those that it made a queue for.
    std::uint64_t builds = 0;
    std::uint64_t failed_builds = 0;
    double build_seconds = 0;
    std::uint64_t launches = 0;
    std::uint64_t guardable_launches = 0; ///< Those with a buffer that --bounds guarded, or could.
    std::uint64_t peak_memory = 0;        ///< In bytes, of the process that held most.

    void add(const ProgramActivity& other) {
        for (const std::string& device : other.devices) {
            add_once(devices, device);
        }
        builds += other.builds;
        failed_builds += other.failed_builds;
        build_seconds += other.build_seconds;
        launches += other.launches;
        guardable_launches += other.guardable_launches;
        peak_memory = std::max(peak_memory, other.peak_memory);
    }
};

/// A user's program, as `trace` ran it.
struct ProgramRun {
    Strings arguments;
    ProgramEnd end = ProgramEnd::ended;
    std::optional<int> exit_status;
    std::optional<std::string> signal;
    bool bounds = false;
    std::vector<ProcessSummary> processes;   ///< Those that made OpenCL calls.
    std::optional<ProgramActivity> activity; ///< Older reports lack it.
    std::string folder;                      ///< In which it was started.

    [[nodiscard]] bool failed() const { return exit_status != 0 || end == ProgramEnd::timed_out; }
};

} // namespace cldoctor
