#pragma once

// The file of a saved program. docs/queues.md describes the format.

#include <array>
#include <filesystem>
#include <string>

namespace cldoctor::queue::detail {

struct SavedProgram {
    /// The platform's name and version, and the device's name and driver version.
    std::array<std::string, 4> made_by;
    std::string options;
    std::string binary;

    bool operator==(const SavedProgram&) const = default;
};

std::string encode(const SavedProgram& program);

/// Throws Error with a phrase that can follow the file's name.
SavedProgram decode(std::string_view bytes);

// These throw Error.
void write_program_file(const std::filesystem::path& file, const SavedProgram& program);
SavedProgram read_program_file(const std::filesystem::path& file);

} // namespace cldoctor::queue::detail
