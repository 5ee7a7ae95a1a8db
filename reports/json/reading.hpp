#pragma once

#include <stdexcept>

#include "model/report.hpp"

namespace cldoctor {

/// The message completes the file's name.
class UnreadableReport : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

constexpr std::size_t largest_report = std::size_t{64} << 20;

/// Completes a file's name.
constexpr const char* too_large_for_memory = "takes more memory to read than this process may have";

// These throw UnreadableReport.

/// Refuses text that is not JSON, or is past the limits of size and nesting. `kind` is what it was meant to be.
void check_json(std::string_view text, const std::string& kind, std::size_t most_bytes);
Report parse_report(std::string_view text);

} // namespace cldoctor
