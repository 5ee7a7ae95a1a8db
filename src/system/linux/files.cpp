#include "system/files.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/statvfs.h>

#include "system/linux/descriptor.hpp"

namespace cldoctor::system {

namespace fs = std::filesystem;

std::string read_start(const Path& path, std::size_t limit, std::error_code& error) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    std::string text(file.get() < 0 ? 0 : limit, '\0');
    const ssize_t size = file.get() < 0 ? -1 : file.fill(text.data(), limit);
    error.assign(size < 0 ? errno : 0, std::generic_category());
    return text.substr(0, size < 0 ? 0 : static_cast<std::size_t>(size));
}

Strings paths_matching(const std::string& pattern) {
    glob_t found{};
    glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
    Strings paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
    return paths;
}

std::string real_path(const std::string& path) {
    std::error_code error;
    const fs::path resolved = fs::canonical(path, error);
    return error ? path : resolved.string();
}

bool path_exists(const Path& path) { return access(path.c_str(), F_OK) == 0; }

bool may_write(const Path& path) { return access(path.c_str(), W_OK) == 0; }

bool matches_glob(const std::string& text, const std::string& glob) {
    return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

std::string temporary_folder_variable() { return "TMPDIR"; }

ScratchFolder::ScratchFolder() {
    // An unusable temporary folder is one of the faults under diagnosis, so there are others to try. One that is
    // mounted noexec comes last, since reproducers and a CPU driver's kernels cannot run from it.
    const char* usual = std::getenv("TMPDIR");
    std::array<std::string, 4> parents{usual != nullptr && *usual != '\0' ? usual : "/tmp", "/tmp", "/dev/shm",
                                       "/var/tmp"};
    const std::string first = parents.front();
    std::ranges::stable_partition(parents, [](const std::string& parent) {
        struct statvfs status {};
        return statvfs(parent.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) == 0;
    });
    for (const std::string& parent : parents) {
        std::string name = (fs::absolute(parent) / "cldoctor-XXXXXX").string();
        if (mkdtemp(name.data()) != nullptr) {
            path_ = name;
            in_usual_place_ = parent == first;
            return;
        }
    }
    in_usual_place_ = false;
}

} // namespace cldoctor::system
