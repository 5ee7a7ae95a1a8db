#pragma once

#include "layer/recorder.hpp"

namespace cldoctor::trace {

/// Under a debugger, has the front tell of each new note, and stops the program where that is a fault.
class DebuggerStops {
public:
    explicit DebuggerStops(Record& record) : record_(record) {}

    /// Call it inside the program's call, with no lock held.
    void stop_at_new_faults() {
        if (record_.note_count.load(std::memory_order_relaxed) != notes_seen_.load(std::memory_order_relaxed)) {
            look_at_new_notes();
        }
    }

private:
    void look_at_new_notes();
    bool is_fault(std::uint32_t note);

    Record& record_;
    std::atomic<std::uint32_t> notes_seen_{0};
    std::mutex asking_;
};

} // namespace cldoctor::trace
