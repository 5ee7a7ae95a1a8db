#pragma once

#include "front/facts/traced.hpp"
#include "model/report.hpp"
#include "system/traced_process.hpp"

namespace cldoctor::trace {

struct Request {
    std::filesystem::path program;
    Strings arguments; ///< The first is the program's name.
    bool bounds = false;
    std::optional<std::string> oclgrind;       ///< Its driver, to run on.
    std::string route = "auto";                ///< Or "layer", or "loader" for the stand-in.
    bool forces_loader = false;                ///< The report's loader takes the place of the program's own.
    std::optional<std::string> capture_folder; ///< Holds a CaptureRequest, and gets the launches.
    std::optional<std::string> twin_folder;    ///< Holds a SanitizeRequest, and gets the requests for twins.
    Purpose purpose = Purpose::verify;         ///< Of the captures.
    std::function<void(Directory&)> meanwhile; ///< Is called again and again while the program runs.
    /// Is asked about a process under a debugger, which waits meanwhile and has only one observation. Returns whether
    /// it is to stop.
    std::function<bool(Process)> on_new_note;
    std::optional<double> timeout;
    std::function<void(const std::string& chrome_trace)> on_timeline;
};

/// Runs the program to its end. The report tells which loaders there are. Throws system::ProgramUnavailable.
Facts run_traced(const Request& request, const Report& report);

} // namespace cldoctor::trace
