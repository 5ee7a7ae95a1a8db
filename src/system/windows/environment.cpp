#include <fmt/core.h>

#include "system/windows/win32.hpp"

namespace cldoctor::system {

const char* const list_separator = ";";

std::wstring wide(std::string_view text) {
    std::wstring converted(text.size(), L'\0');
    const auto size = static_cast<int>(text.size());
    return converted.erase(
        static_cast<std::size_t>(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, converted.data(), size)));
}

std::string narrow(std::wstring_view text) {
    std::string converted(3 * text.size(), '\0');
    const auto size = static_cast<int>(text.size());
    return converted.erase(static_cast<std::size_t>(
        WideCharToMultiByte(CP_UTF8, 0, text.data(), size, converted.data(), 3 * size, nullptr, nullptr)));
}

void throw_last_error(const char* what) {
    throw std::system_error(static_cast<int>(GetLastError()), std::system_category(), what);
}

std::string exception_name(std::uint32_t code) {
    static const std::map<std::uint32_t, const char*> names{{0xC0000005, "access violation"},
                                                            {0xC000001D, "illegal instruction"},
                                                            {0xC0000094, "division by zero"},
                                                            {0xC00000FD, "stack overflow"},
                                                            {0xC0000135, "DLL not found"},
                                                            {0xC0000374, "heap corruption"},
                                                            {0xC0000409, "abort"},
                                                            {0xC06D007E, "module not found"},
                                                            {0xC06D007F, "procedure not found"},
                                                            {0xE06D7363, "C++ exception"},
                                                            {0x80000003, "breakpoint"}};
    if (code < 0x80000000 || code >= 0xF0000000) {
        return "";
    }
    // What a process ends with after Ctrl-C.
    return code == 0xC000013A ? "SIGINT"
                              : fmt::format("exception 0x{:08X}{}", code,
                                            names.contains(code) ? fmt::format(" ({})", names.at(code)) : "");
}

std::map<std::string, std::string> environment() {
    std::map<std::string, std::string> variables;
    wchar_t* const block = GetEnvironmentStringsW();
    for (const wchar_t* entry = block; *entry != L'\0'; entry += wcslen(entry) + 1) {
        const std::string setting = narrow(entry);
        if (const std::size_t equals = setting.find('='); equals != 0 && equals != std::string::npos) {
            variables[setting.substr(0, equals)] = setting.substr(equals + 1);
        }
    }
    FreeEnvironmentStringsW(block);
    return variables;
}

void replace_environment(const std::map<std::string, std::string>& variables) {
    for (const auto& [name, value] : environment()) {
        SetEnvironmentVariableW(wide(name).c_str(), nullptr);
    }
    for (const auto& [name, value] : variables) {
        SetEnvironmentVariableW(wide(name).c_str(), wide(value).c_str());
    }
}

std::optional<std::string> variable(const std::string& name) {
    std::wstring value(GetEnvironmentVariableW(wide(name).c_str(), nullptr, 0), L'\0');
    if (value.empty()) {
        return std::nullopt;
    }
    return narrow(
        value.erase(GetEnvironmentVariableW(wide(name).c_str(), value.data(), static_cast<DWORD>(value.size()))));
}

} // namespace cldoctor::system
