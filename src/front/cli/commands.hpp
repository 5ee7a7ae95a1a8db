#pragma once

#include "front/cli/options.hpp"
#include "front/commands/check/examination.hpp"
#include "front/commands/trace/running.hpp"
#include "protocol/captured.hpp"

namespace cldoctor {

// Each command returns the exit status.

/// `check`, `list` and `stress`.
int examine_command(const Options& options);
int probes_command(const Options& options);
int explain_command(const Options& options);
int repro_command(const Options& options);
/// `trace` and `sanitize`.
int trace_command(const Options& options);
int verify_command(const Options& options);
int render_command(const Options& options);
int compare_command(const Options& options);

/// From JSON, from a zip, or from the folder that a zip was unpacked to. Throws UsageError with the file's name and the
/// cause.
Report read_report(const std::string& file);

Scope scope_of(const Options& options);

/// Throws UsageError if there is no such program.
trace::Request trace_request_of(const Options& options);
/// With the range of --launches.
trace::CaptureRequest launches_asked_for(const Options& options);

/// Every probe, in running order.
std::vector<ProbeInfo> all_probes();

/// Applies --probe and --skip, and with `by_tier` also --full and --risky. Throws UsageError
/// rather than select nothing.
std::vector<ProbeInfo> select_probes(std::vector<ProbeInfo> probes, const Options& options, bool by_tier);

} // namespace cldoctor
