#include "front/inventory/libraries.hpp"

#include "front/knowledge/known_drivers.hpp"
#include "system/binary.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace cldoctor {
namespace {

namespace fs = std::filesystem;

struct Folder {
    std::string path;
    Origin origin;
};

Strings cached_folders() {
    Strings folders;
    for (const std::string& line : split(system::run_tool("ldconfig", {"-p"}).value_or(""), "\n")) {
        if (const auto arrow = line.find(" => "); arrow != std::string::npos) {
            add_once(folders, line.substr(arrow + 4, line.rfind('/') - arrow - 4));
        }
    }
    return folders;
}

/// The glob may start with "$VARIABLE/".
Strings folders_matching(const std::string& glob) {
    const std::size_t slash = glob.find('/');
    const std::string root = slash == 0 ? "" : system::variable(glob.substr(1, slash - 1)).value_or("");
    return slash != 0 && root.empty() ? Strings() : system::paths_matching(root + glob.substr(slash));
}

const std::vector<Folder>& library_folders() {
    static const std::vector<Folder> folders = [] {
        std::vector<Folder> all;
        const auto add = [&](const Strings& paths, Origin origin) {
            for (const std::string& path : paths) {
                all.push_back({path, origin});
            }
        };
        add(split(system::variable("LD_LIBRARY_PATH").value_or(""), ":;"), Origin::library_path);
        add(cached_folders(), Origin::system);
        add(system::paths_matching("/usr/{lib/*-linux-gnu*,lib64,lib,lib32}"), Origin::system);
        add(folders_matching("$CONDA_PREFIX/lib"), Origin::conda);
        Strings toolkits{"$CONDA_PREFIX/targets/*/lib", "/usr/local/{lib,lib64}"};
        for (const KnownDriver& driver : known_drivers()) {
            toolkits.insert(toolkits.end(), driver.toolkits.begin(), driver.toolkits.end());
        }
        toolkits.emplace_back("/usr/lib/wsl/lib");
        // Those that the user has named come first.
        std::ranges::stable_partition(toolkits, [](const std::string& glob) { return glob.starts_with('$'); });
        for (const std::string& glob : toolkits) {
            add(folders_matching(glob), Origin::toolkit);
        }
        return all;
    }();
    return folders;
}

std::vector<FoundLibrary> find_in(const std::vector<Folder>& folders, const std::string& name) {
    std::vector<FoundLibrary> found;
    Strings seen;
    for (const Folder& folder : folders) {
        const std::string path = (fs::path(folder.path) / name).lexically_normal().string();
        if (system::path_exists(path) && !includes(seen, system::real_path(path))) {
            seen.push_back(system::real_path(path));
            if (const system::Binary binary = system::inspect_binary(path); !binary.foreign) {
                found.push_back({path, binary.bits, folder.origin});
            }
        }
    }
    return found;
}

/// A folder and those directly in it. A copy that is found gets loaded, so places where anyone may
/// put files are left out.
void add_with_children(const fs::path& folder, std::vector<Folder>& folders) {
    const auto is_private = [](const fs::path& path) {
        std::error_code error;
        return system::is_folder(path) &&
               (fs::status(path, error).permissions() & fs::perms::others_write) == fs::perms::none;
    };
    if (!is_private(folder) || folder == folder.root_path()) {
        return;
    }
    folders.push_back({folder.string(), Origin::toolkit});
    for (const std::string& entry : system::entries_of(folder)) {
        if (!contains(file_name(entry), ".so") && is_private(entry)) {
            folders.push_back({entry, Origin::toolkit});
        }
    }
}

} // namespace

std::vector<FoundLibrary> find_libraries(const std::string& name) { return find_in(library_folders(), name); }

Strings find_copies(const std::string& name, int bits, const std::string& nearby) {
    std::vector<Folder> folders;
    if (const fs::path path(nearby); path.is_absolute()) {
        add_with_children(path.parent_path(), folders);
        add_with_children(path.parent_path().parent_path(), folders);
    }
    folders.insert(folders.end(), library_folders().begin(), library_folders().end());
    Strings copies;
    for (const FoundLibrary& library : find_in(folders, name)) {
        if (library.bits == bits && system::inspect_binary(library.path).damage.empty()) {
            copies.push_back(library.path);
        }
    }
    return copies;
}

std::vector<FoundLibrary> find_known_drivers() {
    std::vector<FoundLibrary> drivers;
    for (const KnownDriver& driver : known_drivers()) {
        for (const std::string& name : driver.unregistered) {
            std::ranges::copy(find_libraries(name), std::back_inserter(drivers));
        }
    }
    return drivers;
}

bool is_package_installed(const std::string& package) {
    return system::run_tool("dpkg-query", {"--show", "--showformat=${db:Status-Status}", "--", package}) ==
               "installed" ||
           system::run_tool("rpm", {"--query", "--", package}) ||
           system::run_tool("pacman", {"--query", "--", package});
}

std::string package_owning(const std::string& path) {
    if (!path.starts_with("/usr/") && !path.starts_with("/lib") && !path.starts_with("/opt/") &&
        !path.starts_with("/etc/")) {
        return "";
    }
    const std::string real = system::real_path(path);
    // dpkg may know a file under /usr/lib by its older name under /lib.
    for (const std::string& name : {real, real.starts_with("/usr/lib") ? real.substr(4) : path}) {
        if (const auto answer = system::run_tool("dpkg-query", {"--search", name})) {
            return answer->substr(0, answer->find_first_of(", ")).substr(0, answer->find(": "));
        }
    }
    auto answer = system::run_tool("rpm", {"--query", "--queryformat", "%{NAME}\n", "--file", real});
    answer = answer ? answer : system::run_tool("pacman", {"--query", "--quiet", "--owns", real});
    return answer ? answer->substr(0, answer->find('\n')) : "";
}

} // namespace cldoctor
