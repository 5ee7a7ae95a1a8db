#pragma once

#include <optional>
#include <stdexcept>

#include "text/text.hpp"

namespace cldoctor {

enum ExitStatus { exit_clean = 0, exit_findings = 1, exit_usage = 2, exit_internal = 3, exit_signal_base = 128 };

/// Wrong usage or unreadable input.
class UsageError : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Options {
    std::string command = "check";
    std::string topic;
    Strings outputs;
    std::string format = "text";
    bool format_given = false;
    Strings inputs;
    std::optional<std::string> baseline;
    std::optional<std::string> suppress;
    bool no_redact = false;
    Strings probe_globs;
    Strings skip_globs;
    std::optional<std::string> device;
    std::optional<int> bits;
    std::optional<std::string> loader;
    std::optional<int> pid;
    bool full = false;
    bool risky = false;
    bool kernels = false;
    std::optional<std::uint32_t> seed;
    std::optional<double> seconds;
    bool bounds = false;
    bool oclgrind = false;
    std::string route = "auto";
    std::optional<std::string> timeline;
    Strings watch_globs;
    bool verifies_bundle = false;
    Strings kernel_globs;
    std::optional<std::string> checks;
    Strings against;
    std::optional<std::string> launches;
    std::optional<std::uint64_t> launch_memory;
    double timeout = 10;
    bool timeout_given = false;
    std::string fail_on = "error";
    int jobs = 0;
    bool verbose = false;
    bool quiet = false;
};

/// Nothing if help or the version was asked for and has been printed. Throws UsageError.
std::optional<Options> parse_options(int argc, const char* const* argv);

} // namespace cldoctor
