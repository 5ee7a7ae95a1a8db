#pragma once

// Reading Windows programs and DLLs from their bytes. It runs, and is tested, on any system.

#include "system/binary.hpp"

namespace cldoctor::system {

struct Import {
    std::string module;
    bool delayed = false;

    bool operator==(const Import&) const = default;
};

Binary inspect_pe(std::string_view image);
std::vector<Import> imports_of_pe(std::string_view image);
/// The exported functions, by their offset from the base.
std::map<std::uint64_t, std::string> exports_of_pe(std::string_view image);

} // namespace cldoctor::system
