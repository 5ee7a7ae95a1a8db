#include "system/guarded_folder.hpp"

namespace cldoctor::system {

GuardedFolder::GuardedFolder() {
    // Its input closes when the front dies. A worker may write for a moment longer.
    if (!path().empty() && path().string().starts_with('/') && path_exists("/bin/sh")) {
        guard_.emplace(
            Command{"/bin/sh",
                    {"-c", R"(read -r done || { command -p sleep 1; command -p rm -rf -- "$0"; })", path().string()},
                    {{"LD_PRELOAD", std::nullopt}, {"LD_LIBRARY_PATH", std::nullopt}}});
    }
}

} // namespace cldoctor::system
