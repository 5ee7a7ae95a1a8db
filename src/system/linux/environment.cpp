#include <cstring>

#include <unistd.h>

#include "system/process.hpp"

namespace cldoctor::system {

const char* const list_separator = ":";

std::map<std::string, std::string> environment() {
    std::map<std::string, std::string> variables;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (const char* equals = std::strchr(*entry, '=')) {
            variables.emplace(std::string(*entry, static_cast<std::size_t>(equals - *entry)), equals + 1);
        }
    }
    return variables;
}

void replace_environment(const std::map<std::string, std::string>& variables) {
    clearenv();
    // Boost.Process cannot cope with the null that clearenv leaves.
    setenv("_", "", 1);
    unsetenv("_");
    for (const auto& [name, value] : variables) {
        setenv(name.c_str(), value.c_str(), 1);
    }
}

std::optional<std::string> variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

} // namespace cldoctor::system
