#pragma once

#include "model/installation.hpp"

namespace cldoctor {

/// No path is longer, so a larger file names no library.
constexpr std::size_t largest_registration = 4096;

/// Where a loader looks for registrations, given the variables.
struct Lookup {
    std::string variable; ///< The variable that replaces its default folder, if one does.
    std::string place;    ///< A folder, or for ocl-icd also an .icd file or a library.
    bool reads_filenames = false;
};

/// Where there is no loader, ocl-icd's rules are assumed, since that is what distributions install.
Lookup lookup_of(const Loader& loader, const Variables& variables);

/// The registrations that this loader reads, and those that were evidently meant to be read.
std::vector<Registration> find_registrations(const Loader& loader, const Variables& variables);

/// The layers that the system installs, and then those of OPENCL_LAYERS.
std::vector<Layer> find_layers(const Loader& loader, const Variables& variables);

/// Fills in the library that the bytes of an .icd file mean, and their first flaw.
void read_registration_text(std::string_view bytes, Registration& registration);

} // namespace cldoctor
