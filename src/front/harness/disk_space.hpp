#pragma once

// Drivers compile through files. On a full disk they die or refuse sources, which is no fault of theirs or of the
// program's.

#include "model/installation.hpp"
#include "text/path.hpp"

namespace cldoctor {

/// The name of a limit whose value says which folders are nearly full.
constexpr const char* disk_space = "disk space";

/// A compiler's files for one program can take this much.
constexpr std::uint64_t space_for_a_build = std::uint64_t{16} << 20;

constexpr const char* disk_space_advice =
    "Free some space there, or move the temporary folder or the driver's cache to a disk that has more.";

/// What the C library says of a write that found no room.
Strings signs_of_full_disk();
bool tells_of_full_disk(std::string_view text);

/// Whether the folder can be written to, and has less free space than this.
bool has_less_space(const Path& folder, std::uint64_t bytes);

/// "12 KiB free in /tmp".
std::string free_space_phrase(const Path& folder);

/// If the temporary folder, or one in which drivers keep their caches, has no space for a build.
std::optional<Limit> lack_of_disk_space();

} // namespace cldoctor
