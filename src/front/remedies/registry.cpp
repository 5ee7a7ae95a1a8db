// Advice for Windows, as commands for cmd. A child cannot be shown another registry, so none of it is ever tried.

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "front/remedies/remedy.hpp"

namespace cldoctor {
namespace {

std::string reg_command(const std::string& verb, const Registration& registration, const std::string& value,
                        const std::string& data = "") {
    return fmt::format("reg {} {} /v {}{} /f /reg:{}", verb, cmd_word(registration.key), cmd_word(value), data,
                       contains(registration.key, "Khronos") ? registration.bits : 64);
}

} // namespace

std::string cmd_word(const std::string& text) {
    // No name on Windows holds a quote, but a mistyped value may. A final backslash would swallow the closing one.
    const std::string inner =
        boost::replace_all_copy(boost::replace_all_copy(printable(text), "\"", "\"\""), "%", "\"^%\"");
    return "\"" + inner + (inner.ends_with('\\') ? "\\\"" : "\"");
}

Remedy switch_registry_values(const std::vector<const Registration*>& registrations, bool on) {
    Remedy remedy{on ? "Switch it on, from an administrator's prompt; /d 1 switches it off."
                     : "Switch it off, from an administrator's prompt; /d 0, or the value's old name, undoes that."};
    for (const Registration* each : registrations) {
        if (each->value.empty()) {
            remedy.text += " Remove or reinstall the OpenCL and OpenGL Compatibility Pack.";
        } else if (contains(each->key, "Khronos")) {
            remedy.steps.emplace_back(
                reg_command("add", *each, each->value, on ? " /t REG_DWORD /d 0" : " /t REG_DWORD /d 1"));
        } else {
            remedy.steps.emplace_back(
                reg_command("add", *each, each->value + ".disabled", " /t REG_SZ /d " + cmd_word(each->library)));
            remedy.steps.emplace_back(reg_command("delete", *each, each->value));
        }
    }
    return remedy;
}

} // namespace cldoctor
