#pragma once

#include <atomic>
#include <thread>

namespace cldoctor::trace {

/// For locks that each call takes several times and holds for a moment. It costs half of what a mutex does.
class SpinLock {
public:
    void lock() {
        while (held_.exchange(true, std::memory_order_acquire)) {
            std::this_thread::yield();
        }
    }
    void unlock() { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> held_{false};
};

} // namespace cldoctor::trace
