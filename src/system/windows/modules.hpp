#pragma once

// Finding DLLs as Windows does, without loading them.

#include "system/pe.hpp"

namespace cldoctor::system {

/// System32 or SysWOW64, by a name that means that folder to both word sizes.
std::string system_folder(int bits);

/// The file that a module of this word size in `folder` gets for this name; empty if there is none.
std::string find_module(const std::string& name, int bits, const std::string& folder);

struct Dependency {
    Import import;
    std::string wanted_by;
    std::string path; ///< Empty if it is not found.
};

/// All that a DLL or program imports, and all that those do, but for the system's own DLLs.
std::vector<Dependency> dependencies_of(const std::string& path);

} // namespace cldoctor::system
