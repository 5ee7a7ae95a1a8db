#pragma once

// The log that -v writes to standard error. It is held until exit, so that it follows the report.

#include <string>

namespace cldoctor {

void start_log();
bool is_logging();

/// Does nothing until the log is started.
void write_log(const std::string& text);

} // namespace cldoctor
