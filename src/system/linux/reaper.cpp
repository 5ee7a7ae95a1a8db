// The reaper is the worker's parent. It runs no driver code, so it is still there to clean up
// after a worker that crashed, a driver that daemonised, or a front that was killed outright.

#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/linux/descendants.hpp"
#include "system/supervision.hpp"

namespace cldoctor::system {
namespace {

/// The worker's wait status, or that of a killed process if the front let go first.
int await_worker_or_front(pid_t worker) {
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    sigset_t while_waiting;
    sigprocmask(SIG_BLOCK, &child_ended, &while_waiting);
    (void)std::signal(SIGCHLD, [](int) {});
    int status = SIGKILL;
    pollfd front{STDIN_FILENO, POLLIN, 0};
    while (waitpid(worker, &status, WNOHANG) == 0 && ppoll(&front, 1, nullptr, &while_waiting) <= 0) {
    }
    return status;
}

[[noreturn]] void end_like(int status) {
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0);
        (void)std::signal(WTERMSIG(status), SIG_DFL);
        (void)std::raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
}

} // namespace

void start_reaper(CrashRecord& crash_record, const std::string& scratch) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t worker = fork();
    if (worker < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot fork");
    }
    if (worker == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setpgid(0, 0);
        const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
        dup2(nothing, STDIN_FILENO);
        close(nothing);
        // What a driver printed just before it died must not be lost in a buffer.
        (void)std::setvbuf(stdout, nullptr, _IONBF, 0);
        crash_record.process = static_cast<std::uint32_t>(getpid());
        return;
    }
    // `pkill cldoctor` and service managers signal every process. The reaper has to be the last to go.
    for (const int request : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
        (void)std::signal(request, SIG_IGN);
    }
    const int status = await_worker_or_front(worker);
    kill(-worker, SIGKILL);
    crash_record.unkillable = end_descendants() ? 0 : 1;
    std::error_code ignored;
    std::filesystem::remove_all(scratch, ignored);
    end_like(status);
}

} // namespace cldoctor::system
