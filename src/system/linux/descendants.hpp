#pragma once

#include "system/process.hpp"

namespace cldoctor::system {

/// For a subreaper, to whom orphans are handed: killing its children until it has none ends the whole tree.
/// Returns false if one is stuck in the kernel.
bool end_descendants();

Exit exit_from(int status);

/// Whether the last request to stop came from the terminal, which sends it to the whole process group.
bool interrupted_by_terminal();

} // namespace cldoctor::system
