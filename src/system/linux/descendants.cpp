#include "system/linux/descendants.hpp"

#include <csignal>
#include <cstring>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "system/files.hpp"

namespace cldoctor::system {
namespace {

void kill_own_children() {
    for (const std::string& process : entries_of("/proc")) {
        const std::string stat = read_start(process + "/stat", 512);
        const auto name_end = stat.rfind(')');
        const Strings fields = name_end == std::string::npos ? Strings{} : split(stat.substr(name_end + 1), " ");
        if (fields.size() > 1 && fields[1] == std::to_string(getpid())) {
            kill(std::stoi(stat), SIGKILL);
        }
    }
}

} // namespace

bool end_descendants() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    for (int round = 0; std::chrono::steady_clock::now() < deadline; ++round) {
        pid_t reaped = 0;
        while ((reaped = waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
        }
        if (reaped < 0) {
            return true;
        }
        if (round % 16 == 0) {
            kill_own_children();
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
}

Exit exit_from(int status) {
    if (WIFSIGNALED(status)) {
        const char* name = sigabbrev_np(WTERMSIG(status));
        return Exit{name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(WTERMSIG(status)), 0};
    }
    return Exit{"", WEXITSTATUS(status)};
}

} // namespace cldoctor::system
