#include "system/terminal.hpp"

#include <atomic>
#include <csignal>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "system/linux/descendants.hpp"

namespace cldoctor::system {
namespace {

std::atomic<int> noted_signal{0};
std::atomic<int> signals_noted{0};
std::atomic<bool> from_terminal{false};

void note_signal(int signal, siginfo_t* info, void* /*context*/) {
    from_terminal = info->si_code == SI_KERNEL;
    noted_signal = signal;
    ++signals_noted;
}

} // namespace

int terminal_width(std::FILE* stream) {
    if (isatty(fileno(stream)) == 0) {
        return 0;
    }
    winsize size{};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void occupy_standard_streams() {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        // It gets the lowest free number, and a traced program finds the stream closed again.
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", O_RDWR | O_CLOEXEC);
        }
    }
}

void catch_interrupts() {
    for (const int request : {SIGINT, SIGTERM, SIGHUP}) {
        // Under nohup a hang-up stays ignored.
        struct sigaction action {};
        struct sigaction before {};
        action.sa_sigaction = note_signal;
        action.sa_flags = SA_SIGINFO | SA_RESTART;
        if (sigaction(request, &action, &before) == 0 && before.sa_handler == SIG_IGN && request == SIGHUP) {
            (void)std::signal(request, SIG_IGN);
        }
    }
}

int interruption() { return noted_signal; }

int interruption_count() { return signals_noted; }

bool interrupted_by_terminal() { return from_terminal; }

} // namespace cldoctor::system
