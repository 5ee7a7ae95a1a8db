#pragma once

#include <filesystem>

#include "model/installation.hpp"
#include "redaction/secrets.hpp"

namespace cldoctor {

/// The system, its GPUs and their device nodes, read from /etc, /sys, /proc and /dev under `root`.
Machine describe_machine(const std::filesystem::path& root = "/");

/// Whether a variable may steer a loader or a driver. Only such variables go into a report.
bool bears_on_opencl(const std::string& variable);

/// Whether its name or its value suggests a password or a key.
bool holds_a_secret(const std::string& variable, const std::string& value);

/// The passwords and keys in an environment, which a driver or a program may print.
Secrets secrets_among(const Variables& variables);

Variables opencl_variables();

} // namespace cldoctor
