#include "front/harness/disk_space.hpp"

#include <fmt/core.h>

#include "front/knowledge/known_drivers.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace cldoctor {
namespace {

Strings folders_that_drivers_write_in() {
    Strings folders{system::variable(system::temporary_folder_variable()).value_or("/tmp")};
    for (const std::string& name : driver_cache_variables()) {
        folders.push_back(system::variable(name).value_or(""));
    }
    for (const char* name : {"XDG_CACHE_HOME", "HOME", "LOCALAPPDATA"}) {
        if (const auto folder = system::variable(name)) {
            const bool has_cache = name == std::string_view("HOME") && system::is_folder(*folder + "/.cache");
            folders.push_back(has_cache ? *folder + "/.cache" : *folder);
            break;
        }
    }
    std::erase(folders, "");
    return folders;
}

} // namespace

Strings signs_of_full_disk() { return {"No space left on device", "Disk quota exceeded"}; }

bool tells_of_full_disk(std::string_view text) {
    return std::ranges::any_of(signs_of_full_disk(), [&](const std::string& sign) { return contains(text, sign); });
}

bool has_less_space(const Path& folder, std::uint64_t bytes) {
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(folder, error);
    // Some file systems have no fixed size, and give 0 for all.
    return !error && space.capacity > 0 && space.available < bytes && system::may_write(folder);
}

std::string free_space_phrase(const Path& folder) {
    std::error_code error;
    const std::uintmax_t available = std::filesystem::space(folder, error).available;
    return fmt::format("{} free in {}", error ? "nothing" : size_text(available), folder.string());
}

std::optional<Limit> lack_of_disk_space() {
    Strings phrases;
    for (const std::string& folder : folders_that_drivers_write_in()) {
        if (has_less_space(folder, space_for_a_build)) {
            add_once(phrases, free_space_phrase(folder));
        }
    }
    return phrases.empty() ? std::nullopt
                           : std::optional(Limit{.name = disk_space, .value = listed(phrases), .times_reached = 1});
}

} // namespace cldoctor
