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
};

/// A user's program, as `trace` ran it.
struct ProgramRun {
    Strings arguments;
    ProgramEnd end = ProgramEnd::ended;
    std::optional<int> exit_status;
    std::optional<std::string> signal;
    bool bounds = false;
    std::vector<ProcessSummary> processes; ///< Those that made OpenCL calls.

    [[nodiscard]] bool failed() const { return exit_status != 0 || end == ProgramEnd::timed_out; }
};

} // namespace cldoctor
