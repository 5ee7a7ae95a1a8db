#include "system/files.hpp"

#include <algorithm>
#include <fstream>
#include <random>

#include <fmt/core.h>

#include "system/windows/win32.hpp"

#include <shlwapi.h>

namespace cldoctor::system {

namespace fs = std::filesystem;

std::string read_start(const Path& path, std::size_t limit, std::error_code& error) {
    const std::uintmax_t size = fs::file_size(path, error);
    std::string text(error ? 0 : static_cast<std::size_t>(std::min<std::uintmax_t>(size, limit)), '\0');
    if (!std::ifstream(path.c_str(), std::ios::binary).read(text.data(), static_cast<std::streamsize>(text.size())) &&
        !error) {
        error = std::make_error_code(std::errc::permission_denied);
    }
    return error ? "" : text;
}

Strings paths_matching(const std::string& pattern) {
    Strings paths = entries_of(folder_of(pattern));
    std::erase_if(paths, [&](const std::string& path) { return !matches_glob(file_name(path), file_name(pattern)); });
    std::ranges::sort(paths);
    return paths;
}

std::string real_path(const std::string& path) {
    HANDLE opened = CreateFileW(wide(path).c_str(), 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
    if (opened == INVALID_HANDLE_VALUE) {
        return path;
    }
    const Handle file(opened);
    std::wstring name(32768, L'\0');
    name.resize(GetFinalPathNameByHandleW(file.get(), name.data(), static_cast<DWORD>(name.size()), 0));
    // It starts with \\?\, and for a share with \\?\UNC.
    return name.size() > 6 && name[5] == L':' ? narrow(name.substr(4)) : path;
}

bool path_exists(const Path& path) { return GetFileAttributesW(path.c_str()) != INVALID_FILE_ATTRIBUTES; }

bool may_write(const Path& path) {
    return path_exists(path) && (GetFileAttributesW(path.c_str()) & FILE_ATTRIBUTE_READONLY) == 0;
}

bool matches_glob(const std::string& text, const std::string& glob) {
    return PathMatchSpecW(wide(text).c_str(), wide(glob).c_str()) != FALSE;
}

std::string temporary_folder_variable() { return "TMP"; }

ScratchFolder::ScratchFolder() {
    std::error_code error;
    const fs::path folder = fs::temp_directory_path(error) /
                            fmt::format("cldoctor-{}-{:08x}", GetCurrentProcessId(), std::random_device()());
    in_usual_place_ = !error && fs::create_directory(folder, error);
    path_ = in_usual_place_ ? folder : fs::path();
}

} // namespace cldoctor::system
