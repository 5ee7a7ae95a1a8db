#include "system/archive.hpp"

#include <array>
#include <filesystem>
#include <memory>

#include <fmt/core.h>
#include <minizip/unzip.h>

namespace cldoctor::system {
namespace {

/// Deflate takes at least two bits for 258 bytes. A size that is wrong by more gets no memory.
constexpr std::uint64_t best_compression = 1032;

/// Calls `visit(name, size)` for each entry, while it is the current one.
void for_each_entry(unzFile zip, const std::function<void(const std::string&, std::uint64_t)>& visit) {
    std::size_t count = 0;
    int status = unzGoToFirstFile(zip);
    for (; status == UNZ_OK; status = unzGoToNextFile(zip)) {
        std::array<char, 1024> name{};
        unz_file_info64 entry{};
        if (unzGetCurrentFileInfo64(zip, &entry, name.data(), name.size() - 1, nullptr, 0, nullptr, 0) != UNZ_OK) {
            break;
        }
        if (++count > most_archive_entries) {
            throw UnreadableArchive(fmt::format("has more than {} files", most_archive_entries));
        }
        visit(name.data(), entry.uncompressed_size);
    }
    if (status != UNZ_END_OF_LIST_OF_FILE) {
        throw UnreadableArchive("is damaged: its list of files cannot be read");
    }
}

} // namespace

std::map<std::string, std::string> read_zip(const std::string& path, const std::string& prefix,
                                            std::size_t most_bytes) {
    // Only a regular file has a size. Opening a FIFO would wait for its writer.
    std::error_code irregular;
    const std::uintmax_t packed_size = std::filesystem::file_size(path, irregular);
    const std::unique_ptr<void, int (*)(unzFile)> zip(irregular ? nullptr : unzOpen64(path.c_str()), unzClose);
    if (!zip) {
        throw UnreadableArchive("is not a zip file, or is truncated");
    }
    std::uint64_t room = most_bytes;
    for_each_entry(zip.get(), [&](const std::string& name, std::uint64_t size) {
        if (name.starts_with(prefix)) {
            room -= size <= room
                        ? size
                        : throw UnreadableArchive(fmt::format("unpacks to more than {} MiB", most_bytes >> 20));
        }
    });
    std::map<std::string, std::string> files;
    for_each_entry(zip.get(), [&](const std::string& name, std::uint64_t size) {
        if (!name.starts_with(prefix)) {
            return;
        }
        std::string& bytes = files[name];
        const bool is_possible = size / best_compression <= packed_size;
        bytes.resize(is_possible ? size : 0);
        // Closing checks the CRC.
        if (!is_possible || unzOpenCurrentFile(zip.get()) != UNZ_OK ||
            unzReadCurrentFile(zip.get(), bytes.data(), static_cast<unsigned>(size)) != static_cast<int>(size) ||
            unzCloseCurrentFile(zip.get()) != UNZ_OK) {
            throw UnreadableArchive(fmt::format("is damaged: {} cannot be unpacked", name));
        }
    });
    return files;
}

} // namespace cldoctor::system
