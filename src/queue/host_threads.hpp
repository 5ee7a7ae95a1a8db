#pragma once

#include <deque>
#include <thread>

#include "mailbox.hpp"

namespace cldoctor::queue::detail {

struct HostJob {
    Id step;
    const Function* function;
    std::vector<Value> arguments;

    [[nodiscard]] HostOutcome run() const;
};

/// The threads of one launch. Each launch has its own, so host code may run other queues and wait for them.
class HostThreads {
public:
    static constexpr std::size_t most = 64;

    explicit HostThreads(Mailbox& mailbox) : mailbox_(mailbox) {}
    ~HostThreads();
    HostThreads(const HostThreads&) = delete;
    HostThreads& operator=(const HostThreads&) = delete;

    /// Starts another thread if none is idle. The outcome goes to the mailbox.
    void submit(HostJob job);

private:
    void serve();

    Mailbox& mailbox_;
    std::mutex mutex_;
    std::condition_variable wanted_;
    std::deque<HostJob> jobs_;
    std::size_t idle_ = 0;
    bool closing_ = false;
    std::vector<std::thread> threads_;
};

} // namespace cldoctor::queue::detail
