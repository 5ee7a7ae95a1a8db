#pragma once

#include <cstdint>
#include <optional>

#include "text/text.hpp"

namespace cldoctor {

/// A place in a kernel, as the program gave its text.
struct SourcePlace {
    std::string kernel;
    std::optional<std::string> file; ///< If the text was found in one.
    int line = 0;
    int column = 0;
    std::optional<std::uint64_t> launch; ///< From 1. What the source alone shows has none, and no work-item.
    std::vector<std::uint64_t> work_item;
    Strings quotation; ///< The user's source, so it goes to the terminal and into no file.
};

/// What `sanitize` did with one kernel on one device.
struct SanitizedKernel {
    std::string name;
    std::uint64_t launches = 0;
    std::uint64_t checked = 0;
    std::string reason; ///< Why the others were not.
    Strings in_part;    ///< The checks that did not cover all of those launches.
};

struct Sanitization {
    Strings checks;
    std::vector<SanitizedKernel> kernels;

    [[nodiscard]] std::uint64_t checked() const {
        std::uint64_t sum = 0;
        for (const SanitizedKernel& kernel : kernels) {
            sum += kernel.checked;
        }
        return sum;
    }
};

} // namespace cldoctor
