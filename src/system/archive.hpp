#pragma once

#include <functional>
#include <map>
#include <stdexcept>

#include "text/text.hpp"

namespace cldoctor::system {

/// The message completes the file's name.
class UnreadableArchive : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

constexpr std::size_t most_archive_entries = 20000;

inline bool starts_like_zip(std::string_view bytes) {
    return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

/// By its contents, whatever its name.
bool is_zip(const std::string& path);

/// The files of a zip whose names start with `prefix`, read into memory. Throws UnreadableArchive, at once if they
/// would take more than `most_bytes`.
std::map<std::string, std::string> read_zip(const std::string& path, const std::string& prefix, std::size_t most_bytes);

/// The same for the files under `inner` in the folder that a zip was unpacked to. Links are left out.
std::map<std::string, std::string> read_folder(const std::string& path, const std::string& inner,
                                               std::size_t most_bytes);

} // namespace cldoctor::system
