#pragma once

// A report stores evidence as lines. These are the blocks of lines that the terminal treats apart, and each heading
// is how a report stores its block's kind. So a heading cannot be reworded without harm to saved reports.

#include <array>
#include <string>

namespace cldoctor {

enum class EvidenceBlock { stack, calls, events, kernel, answers, builds, none };

/// A stack's heading goes on to say whose it is.
inline std::string heading_of(EvidenceBlock block) {
    constexpr std::array headings{
        "Stack of ", "Calls before it:", "Events involved:", "The kernel:", "Who gave what:", "Who builds it:"};
    return headings.at(static_cast<std::size_t>(block));
}

inline EvidenceBlock block_begun_by(const std::string& line) {
    int block = 0;
    while (block < static_cast<int>(EvidenceBlock::none) &&
           !line.starts_with(heading_of(static_cast<EvidenceBlock>(block)))) {
        ++block;
    }
    return static_cast<EvidenceBlock>(block);
}

} // namespace cldoctor
