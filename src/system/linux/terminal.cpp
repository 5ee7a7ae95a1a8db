#include "system/terminal.hpp"

#include <atomic>
#include <csignal>

#include <sys/ioctl.h>
#include <unistd.h>

namespace cldoctor::system {
namespace {

std::atomic<int> noted_signal{0};

} // namespace

int terminal_width(std::FILE* stream) {
    if (isatty(fileno(stream)) == 0) {
        return 0;
    }
    winsize size{};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

void catch_interrupts() {
    for (const int request : {SIGINT, SIGTERM, SIGHUP}) {
        // Under nohup a hang-up stays ignored.
        if (std::signal(request, [](int signal) { noted_signal = signal; }) == SIG_IGN && request == SIGHUP) {
            (void)std::signal(request, SIG_IGN);
        }
    }
}

int interruption() { return noted_signal; }

} // namespace cldoctor::system
