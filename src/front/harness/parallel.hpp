#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <vector>

namespace cldoctor {

using Work = std::vector<std::function<void()>>;

constexpr std::size_t usual_threads = 32;

/// Does every piece of work and passes on the first exception. The threads only wait for workers;
/// the harness limits how many of those run.
inline void in_parallel(const Work& work, std::size_t most_threads = usual_threads) {
    std::atomic<std::size_t> next{0};
    std::vector<std::future<void>> threads;
    for (std::size_t count = std::min(work.size(), most_threads); count > 0; --count) {
        threads.push_back(std::async(std::launch::async, [&] {
            for (std::size_t index = next++; index < work.size(); index = next++) {
                work[index]();
            }
        }));
    }
    for (auto& thread : threads) {
        thread.get();
    }
}

template <class Range, class Action>
void for_each_in_parallel(Range& items, const Action& action, std::size_t most_threads = usual_threads) {
    Work work;
    for (auto& item : items) {
        work.emplace_back([&action, &item] { action(item); });
    }
    in_parallel(work, most_threads);
}

} // namespace cldoctor
