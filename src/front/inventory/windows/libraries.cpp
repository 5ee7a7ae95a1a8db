#include "front/inventory/libraries.hpp"

#include "front/inventory/load_trace.hpp"
#include "system/files.hpp"
#include "system/process.hpp"
#include "system/windows/modules.hpp"

namespace cldoctor {

std::vector<FoundLibrary> find_libraries(const std::string& name) {
    // A program gets the copy beside it first. The working folder stands for that, and --loader names any other.
    std::error_code ignored;
    std::vector<std::pair<std::string, Origin>> folders{
        {system::system_folder(64), Origin::system},
        {system::system_folder(32), Origin::system},
        {std::filesystem::current_path(ignored).string(), Origin::library_path}};
    for (const std::string& folder : split(system::variable("PATH").value_or(""), ";")) {
        folders.emplace_back(folder, Origin::toolkit);
    }
    std::vector<FoundLibrary> found;
    for (const auto& [folder, origin] : folders) {
        const std::string path = system::real_path((Path(folder) / Path(name)).string());
        if (const system::Binary binary = system::inspect_binary(path);
            binary.exists && !binary.foreign && !system::is_folder(path) &&
            std::ranges::count(found, path, &FoundLibrary::path) == 0) {
            found.push_back({path, binary.bits, origin});
        }
    }
    return found;
}

Strings find_copies(const std::string& name, int bits, const std::string& /*nearby*/) {
    Strings copies;
    for (const FoundLibrary& library : find_libraries(name)) {
        if (library.bits == bits) {
            copies.push_back(library.path);
        }
    }
    return copies;
}

// Drivers lie in the driver store, which holds old versions beside the present one, so none is looked for there.
std::vector<FoundLibrary> find_known_drivers() { return {}; }

bool is_package_installed(const std::string& /*package*/) { return false; }

std::string package_owning(const std::string& /*path*/) { return ""; }

/// Windows gives no account of its search, so this is read from the files' import tables.
LoadTrace trace_loading(Harness& /*harness*/, WorkerSetup setup) { // NOLINT(performance-unnecessary-value-param)
    const std::string& name = setup.job.library;
    LoadTrace trace;
    for (const system::Dependency& each :
         system::dependencies_of(has_folder(name) ? name : system::find_module(name, setup.bits, ""))) {
        trace.lookups.push_back({each.import.module, each.wanted_by, each.import.delayed, !each.path.empty(),
                                 each.path.empty() ? each.import.module : each.path});
    }
    return trace;
}

} // namespace cldoctor
