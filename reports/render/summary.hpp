#pragma once

// Parts of a report in words, as plain text that each format then escapes.

#include <array>

#include "model/report.hpp"

namespace cldoctor {

using LabelledLines = std::vector<std::pair<std::string, std::string>>;

/// The traced program and its processes, if there is one, and what `verify` checked.
LabelledLines program_of(const Report& report);

/// What --suppress set aside, and its lines that matched nothing.
LabelledLines suppression_lines(const Report& report);

/// The process that --pid named, how its view differs from the caller's, and what could not be taken on.
LabelledLines process_lines(const ExaminedProcess& process);

/// The system, its loaders, its GPUs and the variables.
LabelledLines environment_of(const Report& report);

/// "OpenCL 3.0".
std::string device_version(const Device& device);
std::string state_phrase(const Survey& survey);

/// "159 passed, 4 failed".
std::string result_counts(const Report& report, const Driver& driver, const Device& device);

/// Why a result is what it is, in one line; empty for a plain pass.
std::string result_remark(const Result& result);

/// Whether the program was tried, and how that went.
std::string reproducer_remark(const Reproducer& reproducer);
std::string reproducer_file_name(const Reproducer& reproducer);
/// "repro.c" for the first reproducer of a probe, and "repro-2.c" for the second. A kernel's file adds an "l".
std::string numbered_file_name(const std::string& name, const Reproducer& reproducer);

/// A heading and a row for each difference under it: where, what, and the change.
struct DifferenceSection {
    std::string heading;
    Effect effect;
    std::vector<std::array<std::string, 3>> rows;
};

std::vector<DifferenceSection> difference_sections(const std::vector<Difference>& differences);

} // namespace cldoctor
