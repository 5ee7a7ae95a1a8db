#include "system/host.hpp"

#include <fmt/core.h>

#include "system/windows/win32.hpp"

namespace cldoctor::system {

const bool shell_has_single_quotes = false;

double processor_seconds(std::uint32_t process) {
    const Handle handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process));
    FILETIME created{};
    FILETIME exited{};
    FILETIME in_kernel{};
    FILETIME in_user{};
    GetProcessTimes(handle.get(), &created, &exited, &in_kernel, &in_user);
    const auto seconds = [](const FILETIME& time) { return (time.dwHighDateTime * 0x1p32 + time.dwLowDateTime) / 1e7; };
    return seconds(in_kernel) + seconds(in_user);
}

Kernel running_kernel() {
    // GetVersionEx tells a program only of versions that its manifest names.
    OSVERSIONINFOW version{sizeof(version)};
    function_in<LONG WINAPI(OSVERSIONINFOW*)>(GetModuleHandleW(L"ntdll.dll"), "RtlGetVersion")(&version);
    SYSTEM_INFO info{};
    GetNativeSystemInfo(&info);
    return {fmt::format("NT {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber),
            info.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_AMD64 ? "x86_64" : "other"};
}

/// By the integrity level, as the Khronos loader decides it.
bool is_privileged() {
    HANDLE opened = nullptr;
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened);
    const Handle token(opened);
    std::array<std::uint64_t, 32> answer{};
    DWORD size = 0;
    if (GetTokenInformation(token.get(), TokenIntegrityLevel, answer.data(), sizeof(answer), &size) == FALSE) {
        return false;
    }
    PSID level = reinterpret_cast<TOKEN_MANDATORY_LABEL*>(answer.data())->Label.Sid;
    return *GetSidSubAuthority(level, *GetSidSubAuthorityCount(level) - 1U) > SECURITY_MANDATORY_MEDIUM_RID;
}

std::vector<PrivateText> private_texts() {
    std::vector<PrivateText> texts;
    for (const auto& [name, placeholder] : {std::pair{"USERPROFILE", "~"},
                                            {"USERNAME", "<user>"},
                                            {"COMPUTERNAME", "<host>"},
                                            {"USERDOMAIN", "<host>"}}) {
        texts.push_back({variable(name).value_or(""), placeholder, fmt::format("%{}%", name), texts.empty(), true});
    }
    return texts;
}

} // namespace cldoctor::system
