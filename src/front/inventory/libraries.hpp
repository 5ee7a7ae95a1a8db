#pragma once

// Where libraries lie on this machine. Nothing here loads one.

#include "model/installation.hpp"

namespace cldoctor {

/// How a library comes to be a candidate. Those before `toolkit` are on some program's search path.
NAMED_ENUM(Origin, library_path, system, conda, toolkit)

struct FoundLibrary {
    std::string path;
    int bits = 0; ///< 0 if the file is too damaged to tell.
    Origin origin = Origin::system;
};

/// Every distinct file of this name: in the dynamic linker's order, then in conda and vendors' toolkits.
std::vector<FoundLibrary> find_libraries(const std::string& name);

/// Sound files of this name and word size, those around `nearby` first.
Strings find_copies(const std::string& name, int bits, const std::string& nearby);

/// The files of well-known drivers, whether registered or not.
std::vector<FoundLibrary> find_known_drivers();

bool is_package_installed(const std::string& package);

/// The package that owns a file; empty if none does.
std::string package_owning(const std::string& path);

} // namespace cldoctor
