#pragma once

#include <map>
#include <string>

namespace cldoctor {

/// An archive of these files, by name. Together they must be under 4 GiB.
std::string zip_archive(const std::map<std::string, std::string>& files);

} // namespace cldoctor
