#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "plan.hpp"

namespace cldoctor::queue::detail {

/// How a piece of host code ended.
struct HostOutcome {
    Id step;
    Value value;
    std::exception_ptr error;
};

/// All that other threads can tell the one that runs a launch.
class Mailbox {
public:
    void post(HostOutcome outcome) {
        const std::lock_guard lock(mutex_);
        outcomes_.push_back(std::move(outcome));
        rung_ = true;
        bell_.notify_one();
    }

    void ring() {
        const std::lock_guard lock(mutex_);
        rung_ = true;
        bell_.notify_one();
    }

    void cancel() {
        cancelled_ = true;
        ring();
    }

    [[nodiscard]] bool is_cancelled() const { return cancelled_; }

    /// Waits to be rung, for no longer than the limit if there is one, and takes what was posted.
    std::vector<HostOutcome> collect(std::optional<std::chrono::microseconds> limit) {
        std::unique_lock lock(mutex_);
        if (!limit) {
            bell_.wait(lock, [&] { return rung_; });
        } else if (limit->count() > 0) {
            bell_.wait_for(lock, *limit, [&] { return rung_; });
        }
        rung_ = false;
        return std::exchange(outcomes_, {});
    }

private:
    std::mutex mutex_;
    std::condition_variable bell_;
    bool rung_ = false;
    std::atomic<bool> cancelled_{false};
    std::vector<HostOutcome> outcomes_;
};

} // namespace cldoctor::queue::detail
