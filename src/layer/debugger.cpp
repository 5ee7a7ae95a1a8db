#include "layer/debugger.hpp"

#include <thread>

namespace cldoctor::trace {

bool DebuggerStops::is_fault(std::uint32_t note) {
    using namespace std::chrono_literals;
    // The front may be gone.
    const auto deadline = std::chrono::steady_clock::now() + 20s;
    record_.is_fault = 0;
    record_.note_in_question = note + 1;
    while (record_.note_in_question != 0 && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(2ms);
    }
    return record_.is_fault != 0;
}

void DebuggerStops::look_at_new_notes() {
    std::unique_lock lock(asking_);
    const std::uint32_t end = record_.note_count;
    std::uint32_t note = notes_seen_.exchange(end);
    bool stops = false;
    for (const bool is_debugged = note < end && system::is_being_debugged(); is_debugged && note < end; ++note) {
        stops |= is_fault(note);
    }
    lock.unlock();
    if (stops) {
        system::stop_in_debugger();
    }
}

} // namespace cldoctor::trace
