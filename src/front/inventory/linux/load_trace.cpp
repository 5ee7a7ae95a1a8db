#include "front/inventory/load_trace.hpp"

namespace cldoctor {
namespace {

std::string between(std::string_view text, std::string_view before, std::string_view after) {
    const auto start = text.find(before);
    if (start == std::string_view::npos) {
        return "";
    }
    text.remove_prefix(start + before.size());
    return std::string(after.empty() ? text : text.substr(0, text.find(after)));
}

} // namespace

LoadTrace parse_load_trace(std::string_view output) {
    LoadTrace trace;
    for (const std::string& line : split(output, "\n")) {
        const std::string text = between(line, ":\t", "");
        const bool needed = contains(text, ";  needed by ");
        if (text.starts_with("file=") && (needed || contains(text, ";  dynamically loaded by ")) &&
            !contains(text, "(relocation")) {
            const std::string name = between(text, "file=", " [");
            trace.lookups.push_back({.name = name,
                                     .wanted_by = between(between(text, ";  ", ""), " by ", " ["),
                                     .at_run_time = !needed,
                                     .path = contains(name, "/") ? name : ""});
        } else if (trace.lookups.empty() || trace.lookups.back().found) {
            continue;
        } else if (LibraryLookup& lookup = trace.lookups.back(); text.starts_with(" search path=")) {
            lookup.source = between(text, "\t(", "");
            lookup.source.erase(std::min(lookup.source.rfind(')'), lookup.source.size()));
        } else if (text.starts_with(" search cache=")) {
            lookup.source = "the dynamic linker's cache";
        } else if (text.starts_with("  trying file=")) {
            lookup.path = between(text, "file=", "");
        } else if (text.ends_with("generating link map")) {
            lookup.found = true;
        }
    }
    return trace;
}

LoadTrace trace_loading(Harness& harness, WorkerSetup setup) {
    setup.variables["LD_DEBUG"] = "libs,files";
    setup.variables["LD_DEBUG_OUTPUT"] = std::nullopt;
    setup.output_limit = std::size_t{2} << 20;
    return parse_load_trace(harness.run(setup).output);
}

} // namespace cldoctor
