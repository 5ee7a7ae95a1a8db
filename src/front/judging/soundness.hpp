#pragma once

// What a saved launch must be like before anything runs it.

#include <stdexcept>

#include "protocol/saved_launch.hpp"

namespace cldoctor::verify {

class UnsoundLaunch : public std::runtime_error {
public:
    UnsoundLaunch(const std::string& flaw, std::string its_file) : runtime_error(flaw), file(std::move(its_file)) {}

    std::string file; ///< The one that is wrong. Empty for launch.json.
};

// These throw UnsoundLaunch.

/// For a launch that still has the names of its files in place of their contents.
void check_limits(const SavedLaunch& names);

void check_soundness(const SavedLaunch& saved, const Launch& names);

} // namespace cldoctor::verify
