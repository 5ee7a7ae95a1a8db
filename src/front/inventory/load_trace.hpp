#pragma once

// The dynamic linker's own account of what it looked for and found.

#include "front/harness/harness.hpp"

namespace cldoctor {

struct LibraryLookup {
    std::string name;
    std::string wanted_by;
    bool at_run_time = false; ///< Opened by code, and so perhaps optional.
    bool found = false;
    std::string path;   ///< The file found, or the last one tried.
    std::string source; ///< What led there, such as "LD_LIBRARY_PATH".
};

struct LoadTrace {
    std::vector<LibraryLookup> lookups;

    /// The latest lookup of this name or path.
    [[nodiscard]] const LibraryLookup* find(const std::string& name_or_path) const;
    /// The file names from what `root` needs down to `name`.
    [[nodiscard]] Strings chain(const std::string& root, const std::string& name) const;
};

LoadTrace parse_load_trace(std::string_view output);

/// Runs the worker again with the dynamic linker's tracing on.
LoadTrace trace_loading(Harness& harness, WorkerSetup setup);

} // namespace cldoctor
