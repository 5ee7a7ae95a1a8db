#pragma once

#include <stdexcept>

#include "model/report.hpp"

namespace cldoctor {

/// The message completes the file's name.
class UnreadableReport : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

constexpr std::size_t largest_report = std::size_t{64} << 20;

/// Throws UnreadableReport.
Report parse_report(std::string_view text);

} // namespace cldoctor
