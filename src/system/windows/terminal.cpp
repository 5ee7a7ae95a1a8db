#include "system/terminal.hpp"

#include <csignal>

#include <io.h>

#include "system/windows/win32.hpp"

namespace cldoctor::system {
namespace {

std::atomic<int> requests_to_stop{0};

} // namespace

int terminal_width(std::FILE* stream) {
    auto* const console = reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
    CONSOLE_SCREEN_BUFFER_INFO info{};
    DWORD mode = 0;
    if (GetConsoleMode(console, &mode) == FALSE || GetConsoleScreenBufferInfo(console, &info) == FALSE) {
        return 0;
    }
    // The console is the shell's too, so it gets its code page back.
    static const UINT code_page = GetConsoleOutputCP();
    static const bool switched =
        SetConsoleOutputCP(CP_UTF8) != FALSE && std::atexit([] { SetConsoleOutputCP(code_page); }) == 0;
    return switched && SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != FALSE ? info.dwSize.X : 0;
}

static BOOL WINAPI note_request(DWORD /*kind*/) {
    ++requests_to_stop;
    return TRUE;
}

// Handles are not numbered from the standard streams on.
void occupy_standard_streams() {}

void catch_interrupts() { SetConsoleCtrlHandler(note_request, TRUE); }

int interruption() { return requests_to_stop > 0 ? SIGINT : 0; }

int interruption_count() { return requests_to_stop; }

} // namespace cldoctor::system
