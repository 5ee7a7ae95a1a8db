#include "system/own_threads.hpp"

#include <algorithm>
#include <ctime>

#include "system/files.hpp"

namespace cldoctor::system {
namespace {

double seconds_on(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

/// The thread that asks is running too.
bool another_thread_has_work() {
    return std::ranges::count_if(entries_of("/proc/self/task"), [](const std::string& task) {
               const std::string stat = read_start(task + "/stat", 64);
               return contains(stat, ") R ") || contains(stat, ") D ");
           }) > 1;
}

} // namespace

OtherThreads other_threads() {
    OtherThreads others;
    // Work may pass from one thread to another behind a single look.
    for (int look = 0; look < 2 && !others.have_work; ++look) {
        others.have_work = another_thread_has_work();
    }
    others.processor_seconds = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
    return others;
}

} // namespace cldoctor::system
