#include "front/inventory/load_trace.hpp"

namespace cldoctor {

const LibraryLookup* LoadTrace::find(const std::string& name_or_path) const {
    const auto found = std::find_if(lookups.rbegin(), lookups.rend(), [&](const LibraryLookup& lookup) {
        return lookup.name == name_or_path || (lookup.path == name_or_path && !lookup.path.empty());
    });
    return found == lookups.rend() ? nullptr : &*found;
}

Strings LoadTrace::chain(const std::string& root, const std::string& name) const {
    Strings names{file_name(name)};
    for (const LibraryLookup* link = find(name); link != nullptr && names.size() <= lookups.size();) {
        link = file_name(link->wanted_by) == file_name(root) ? nullptr : find(link->wanted_by);
        if (link != nullptr) {
            names.insert(names.begin(), file_name(link->name));
        }
    }
    return names;
}

} // namespace cldoctor
