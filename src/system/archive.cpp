#include "system/archive.hpp"

#include <fmt/core.h>

#include "system/files.hpp"

namespace cldoctor::system {

bool is_zip(const std::string& path) {
    // A pipe can be read only once.
    std::error_code ignored;
    return std::filesystem::is_regular_file(Path(path), ignored) && starts_like_zip(read_start(path, 4));
}

std::map<std::string, std::string> read_folder(const std::string& path, const std::string& inner,
                                               std::size_t most_bytes) {
    namespace fs = std::filesystem;
    std::map<std::string, std::string> files;
    std::uintmax_t room = most_bytes;
    std::size_t count = 0;
    if (!path_exists(Path(path) / inner)) {
        return files;
    }
    try {
        for (const auto& entry : fs::recursive_directory_iterator(Path(path) / inner)) {
            const bool is_file = !entry.is_symlink() && entry.is_regular_file();
            const std::uintmax_t size = is_file ? entry.file_size() : 0;
            if (size > room || ++count > most_archive_entries) {
                throw UnreadableArchive(
                    fmt::format("holds more than {} MiB or {} files", most_bytes >> 20, most_archive_entries));
            }
            room -= size;
            const std::string name = entry.path().lexically_relative(Path(path)).generic_string();
            std::error_code error;
            if (is_file) {
                files[name] = read_start(entry.path(), static_cast<std::size_t>(size), error);
            }
            if (error) {
                throw UnreadableArchive(
                    fmt::format("cannot be used, since {} cannot be read: {}", name, error.message()));
            }
        }
    } catch (const fs::filesystem_error& error) {
        throw UnreadableArchive(
            fmt::format("cannot be used, since {} cannot be read: {}", inner, error.code().message()));
    }
    return files;
}

} // namespace cldoctor::system
