#pragma once

#include <filesystem>

#include "protocol/launch.hpp"

namespace cldoctor::trace {

/// Adds the files that a source includes to `headers` under plain names, and makes the source and the options lead to
/// them there. `given` are the headers of clCompileProgram. If a macro names a file, the options keep their folders
/// too.
CompilationUnit gather_headers(const CompilationUnit& unit, const std::map<std::string, std::string>& given,
                               std::map<std::string, std::string>& headers);

} // namespace cldoctor::trace
