#pragma once

#include <system_error>

#include "text/path.hpp"
#include "text/text.hpp"

namespace cldoctor::system {

/// Up to `limit` bytes from the start of a file. Never waits for a FIFO's writer.
std::string read_start(const Path& path, std::size_t limit, std::error_code& error);

/// The same, empty on any error.
std::string read_start(const Path& path, std::size_t limit = std::size_t{1} << 20);

/// A folder's entries in the order that the system gives, which is the order that loaders use.
Strings entries_of(const Path& folder);

/// The sorted paths that match a shell pattern.
Strings paths_matching(const std::string& pattern);

/// The path with links resolved, or unchanged if it leads nowhere.
std::string real_path(const std::string& path);

bool path_exists(const Path& path);
bool is_folder(const Path& path);
bool may_write(const Path& path);
bool matches_glob(const std::string& text, const std::string& glob);

/// A private temporary folder, removed with the object.
class ScratchFolder {
public:
    ScratchFolder();
    ~ScratchFolder();
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    /// Empty if the machine has no writable temporary folder.
    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// Whether it lies in the temporary folder that programs here would use.
    [[nodiscard]] bool in_usual_place() const { return in_usual_place_; }

private:
    std::filesystem::path path_;
    bool in_usual_place_ = true;
};

/// The variable that tells a program where to put temporary files.
std::string temporary_folder_variable();

} // namespace cldoctor::system
