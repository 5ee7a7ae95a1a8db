#include "host_threads.hpp"

namespace cldoctor::queue::detail {

HostOutcome HostJob::run() const {
    try {
        return {step, (*function)(arguments), nullptr};
    } catch (...) {
        return {step, nullptr, std::current_exception()};
    }
}

HostThreads::~HostThreads() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
    }
    wanted_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

void HostThreads::submit(HostJob job) {
    const std::lock_guard lock(mutex_);
    if (jobs_.size() >= idle_ && threads_.size() < most) {
        try {
            threads_.emplace_back([this] { serve(); });
            ++idle_;
        } catch (const std::system_error&) {
            if (threads_.empty()) {
                mailbox_.post({job.step, nullptr, std::current_exception()});
                return;
            }
        }
    }
    jobs_.push_back(std::move(job));
    wanted_.notify_one();
}

void HostThreads::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        wanted_.wait(lock, [&] { return closing_ || !jobs_.empty(); });
        if (closing_) {
            return;
        }
        HostJob job = std::move(jobs_.front());
        jobs_.pop_front();
        --idle_;
        lock.unlock();
        HostOutcome outcome = job.run();
        // The launch decides when values go, since they may be OpenCL objects.
        job.arguments.clear();
        lock.lock();
        ++idle_;
        mailbox_.post(std::move(outcome));
    }
}

} // namespace cldoctor::queue::detail
