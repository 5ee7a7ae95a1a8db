#include "opencl/build_options.hpp"

namespace cldoctor {

Strings option_words(std::string_view options) {
    Strings words(1);
    bool quoted = false;
    for (const char byte : options) {
        quoted = quoted != (byte == '"');
        if (quoted || std::isspace(static_cast<unsigned char>(byte)) == 0) {
            words.back() += byte;
        } else {
            words.emplace_back();
        }
    }
    std::erase(words, "");
    return words;
}

SortedOptions sorted_options(const std::string& options) {
    SortedOptions sorted;
    const Strings words = option_words(options);
    for (std::size_t index = 0; index < words.size(); ++index) {
        std::string word = words[index];
        if (!word.starts_with("-D") && !word.starts_with("-I")) {
            sorted.others.push_back(word);
            continue;
        }
        word += word.size() == 2 && index + 1 < words.size() ? words[++index] : "";
        // Quotes that keep words together are no part of a macro's value, unless a backslash guards them.
        std::string bare;
        for (std::size_t at = 0; at < word.size(); ++at) {
            if (word.compare(at, 2, "\\\"") == 0) {
                bare += word[++at];
            } else if (word[at] != '"') {
                bare += word[at];
            }
        }
        if (bare.size() > 2) {
            (bare.starts_with("-D") ? sorted.macros : sorted.folders).push_back(bare);
        }
    }
    return sorted;
}

} // namespace cldoctor
