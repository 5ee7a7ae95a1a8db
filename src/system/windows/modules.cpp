#include "system/windows/modules.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include "system/files.hpp"
#include "system/windows/win32.hpp"

namespace cldoctor::system {
namespace {

/// What `read` makes of the file, or of no bytes if it cannot be read.
template <class Reader> auto with_pe(const std::string& path, const Reader& read) {
    namespace ip = boost::interprocess;
    try {
        const ip::mapped_region region(ip::file_mapping(wide(path).c_str(), ip::read_only), ip::read_only);
        return read(std::string_view(static_cast<const char*>(region.get_address()), region.get_size()));
    } catch (const ip::interprocess_exception&) {
        return read(std::string_view());
    }
}

} // namespace

Binary inspect_binary(const std::string& path) { return path_exists(path) ? with_pe(path, inspect_pe) : Binary(); }

std::map<std::uint64_t, std::string> function_names(const std::string& path,
                                                    const std::vector<std::uint64_t>& offsets) {
    // Exports have no sizes, so only a near one is believed.
    constexpr std::uint64_t nearest = 0x400;
    const auto exports = with_pe(path, exports_of_pe);
    std::map<std::uint64_t, std::string> names;
    for (const std::uint64_t offset : offsets) {
        const auto above = exports.upper_bound(offset);
        if (above != exports.begin() && offset - std::prev(above)->first < nearest) {
            names[offset] = std::prev(above)->second;
        }
    }
    return names;
}

std::string system_folder(int bits) {
    std::wstring folder(MAX_PATH, L'\0');
    return narrow(folder.erase(bits == 32 ? GetSystemWow64DirectoryW(folder.data(), MAX_PATH)
                                          : GetSystemDirectoryW(folder.data(), MAX_PATH)));
}

std::string find_module(const std::string& name, int bits, const std::string& folder) {
    Strings folders{folder, system_folder(bits)};
    std::ranges::copy(split(variable("PATH").value_or(""), ";"), std::back_inserter(folders));
    for (const std::string& each : folders) {
        if (std::string path = (Path(each) / Path(name)).string(); !each.empty() && path_exists(path)) {
            if (const int own = inspect_binary(path).bits; own == bits || own == 0) {
                return path;
            }
        }
    }
    return "";
}

std::vector<Dependency> dependencies_of(const std::string& path) {
    const int bits = inspect_binary(path).bits;
    std::vector<Dependency> all{{{file_name(path)}, "", path}};
    for (std::size_t next = 0; next < all.size(); ++next) {
        const Dependency needer = all[next];
        if (needer.path.empty() || (next > 0 && boost::iequals(folder_of(needer.path), system_folder(bits)))) {
            continue;
        }
        for (Import import : with_pe(needer.path, imports_of_pe)) {
            // These are names of contracts, which Windows maps to its own DLLs.
            const bool is_api_set =
                boost::istarts_with(import.module, "api-ms-") || boost::istarts_with(import.module, "ext-ms-");
            if (!is_api_set && std::ranges::none_of(all, [&](const Dependency& known) {
                    return boost::iequals(known.import.module, import.module);
                })) {
                import.delayed = import.delayed || needer.import.delayed;
                all.push_back({import, needer.path, find_module(import.module, bits, folder_of(path))});
            }
        }
    }
    all.erase(all.begin());
    return all;
}

} // namespace cldoctor::system
