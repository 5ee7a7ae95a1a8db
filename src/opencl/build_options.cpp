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

} // namespace cldoctor
