#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace cldoctor::system {

/// A value that threads wait on. Use it in place of std::atomic::wait and std::counting_semaphore, which lose wake-ups
/// in libstdc++ 12, and often do so on Windows.
template <class T> class Watched {
public:
    explicit Watched(T value = {}) : value_(value) {}

    [[nodiscard]] T get() const {
        const std::lock_guard lock(mutex_);
        return value_;
    }

    /// Waits until the value `is_fit`, and then replaces it with what `changed` makes of it, which is returned.
    template <class Test, class Change> T change_when(Test is_fit, Change changed) {
        std::unique_lock lock(mutex_);
        change_.wait(lock, [&] { return is_fit(value_); });
        change_.notify_all();
        return value_ = changed(value_);
    }

    template <class Change> void change(Change changed) {
        change_when([](const T&) { return true; }, changed);
    }

    /// Makes it at least this.
    void raise_to(T least) {
        change([&](T value) { return std::max(value, least); });
    }

    void wait_for(T least) const {
        std::unique_lock lock(mutex_);
        change_.wait(lock, [&] { return value_ >= least; });
    }

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable change_;
    T value_;
};

/// A mutex that so many threads may hold at once.
class Places {
public:
    explicit Places(int count) : free_(count) {}
    void lock() {
        free_.change_when([](int count) { return count > 0; }, [](int count) { return count - 1; });
    }
    void unlock() {
        free_.change([](int count) { return count + 1; });
    }

private:
    Watched<int> free_;
};

} // namespace cldoctor::system
