#include "system/files.hpp"

namespace cldoctor::system {

namespace fs = std::filesystem;

std::string read_start(const Path& path, std::size_t limit) {
    std::error_code ignored;
    return read_start(path, limit, ignored);
}

Strings entries_of(const Path& folder) {
    Strings paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
        paths.push_back(entry->path().string());
    }
    return paths;
}

bool is_folder(const Path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace cldoctor::system
