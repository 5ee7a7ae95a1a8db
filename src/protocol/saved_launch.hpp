#pragma once

// A launch as a bundle stores it. In the bundle's launch.json each source, header and run of bytes is replaced by the
// name of the file that holds it.

#include "protocol/launch.hpp"

namespace cldoctor {

/// What one implementation gave.
struct SavedAnswer {
    std::string by;         ///< The device and its driver's version.
    std::string family;     ///< Versions of one driver share this.
    bool is_witness = true; ///< Otherwise it is the unoptimised build on the device in question.
    Strings outputs;
};

/// What a file was like when it was saved.
struct StoredFile {
    std::size_t size = 0;
    std::uint32_t crc32 = 0;
};

/// Of a source, without the carriage returns and the byte order mark that an editor may add.
StoredFile record_of(std::string_view contents, bool is_source);

struct SavedLaunch {
    int format = 1;
    std::string device; ///< Where it went wrong.
    std::string family;
    std::string verdict;
    /// Oclgrind ran all of it and found nothing undefined, and the specification allows only one result.
    bool has_one_result = false;
    Launch launch;
    std::vector<KernelParameter> parameters;
    std::vector<SavedAnswer> answers;
    std::map<std::string, StoredFile> files; ///< By name. The first bundles have none.
    bool is_edited = false; ///< `launch` is not as it was saved. The file has a checksum in place of this.
};

constexpr std::size_t largest_saved_launch = std::size_t{16} << 20;

std::string json_text(const SavedLaunch& saved);

/// Throws UnreadableReport.
SavedLaunch parse_saved_launch(std::string_view text);

} // namespace cldoctor
