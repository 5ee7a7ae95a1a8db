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

/// The files of a zip whose names start with `prefix`, read into memory. Throws UnreadableArchive, at once if they
/// would take more than `most_bytes`.
std::map<std::string, std::string> read_zip(const std::string& path, const std::string& prefix, std::size_t most_bytes);

} // namespace cldoctor::system
