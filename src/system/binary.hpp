#pragma once

// Reading programs and libraries as files, without loading them.

#include <cstdint>
#include <map>

#include "text/text.hpp"

namespace cldoctor::system {

struct Binary {
    bool exists = false;
    std::string damage; ///< Why no dynamic linker could load it; empty if it looks sound.
    int bits = 0;
    std::string architecture;
    std::uint64_t base = 0; ///< The address that its symbols count from.
    bool foreign = false;   ///< Built for a processor that this machine's programs do not use.
};

Binary inspect_binary(const std::string& path);

/// The functions that hold these addresses, where its symbols tell.
std::map<std::uint64_t, std::string> function_names(const std::string& path, const std::vector<std::uint64_t>& offsets);

/// The same over a file's bytes.
Binary inspect_image(std::string_view image);
std::map<std::uint64_t, std::string> function_names_in(std::string_view image,
                                                       const std::vector<std::uint64_t>& offsets);

} // namespace cldoctor::system
