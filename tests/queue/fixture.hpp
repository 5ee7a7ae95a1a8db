#pragma once

#include "spy.hpp"
#include "support/catch.hpp"

namespace cldoctor::queue::testing {

using Ints = std::vector<cl_int>;
using namespace std::chrono_literals;

/// Built once for the first device.
const Program& test_program();

/// A test with this fixture runs once with each join strategy, in the default context. Afterwards the
/// ledger and the spy's own count must both balance.
class BothJoins {
public:
    BothJoins();
    ~BothJoins();
    BothJoins(const BothJoins&) = delete;
    BothJoins& operator=(const BothJoins&) = delete;

    /// Makes every element `x * 2 + step`, so that steps do not commute.
    [[nodiscard]] Queue<Kernel> step(const Buffer<cl_int>& buffer, const Queue<cl_int>& value) const {
        return advance.queue().launch(buffer.size(), buffer, value);
    }

    std::shared_ptr<Ledger> ledger = std::make_shared<Ledger>();
    Kernel advance = test_program()["advance"];
    Context context;

private:
    int references_before_ = spy::event_references;
};

/// A buffer of four elements with this value.
Buffer<cl_int> holding(cl_int value);

Queue<> mistake(const std::string& message);

/// The messages of all errors, sorted; none if the launch succeeds.
std::vector<std::string> errors_of(const Task<>& task);
std::vector<std::string> errors_of(const Queue<>& queue);

/// Whether the call throws Error with this in its message.
bool refuses(const std::function<void()>& call, const std::string& part);

/// Lets threads wait for each other, but not for ever.
class ThreadBarrier {
public:
    explicit ThreadBarrier(int expected) : left_(expected) {}
    bool attend();

private:
    std::atomic<int> left_;
};

} // namespace cldoctor::queue::testing
