#include "system/archive.hpp"

namespace cldoctor::system {

// No zip library is packaged for MinGW.
std::map<std::string, std::string> read_zip(const std::string& /*path*/, const std::string& /*prefix*/,
                                            std::size_t /*most_bytes*/) {
    throw UnreadableArchive("must be unpacked on Windows; then give cldoctor the folder");
}

} // namespace cldoctor::system
