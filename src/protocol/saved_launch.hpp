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
};

std::string json_text(const SavedLaunch& saved);

/// Throws UnreadableReport.
SavedLaunch parse_saved_launch(std::string_view text);

} // namespace cldoctor
