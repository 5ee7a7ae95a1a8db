#pragma once

#include <string>

namespace cldoctor {

/// Something that identifies the user or the machine.
struct PrivateText {
    std::string text;
    std::string placeholder;
    std::string in_commands; ///< What this system's shell expands to it; empty if nothing does.
    bool is_folder = false;
    bool any_case = false;
};

} // namespace cldoctor
