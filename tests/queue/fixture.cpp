#include "fixture.hpp"

#include <algorithm>
#include <thread>

namespace cldoctor::queue::testing {

const Program& test_program() {
    static const auto& program = *new Program(R"(
        __kernel void advance(__global int* data, int step) {
            data[get_global_id(0)] = (int)((uint)data[get_global_id(0)] * 2u + (uint)step);
        }
        __kernel void locate(__global int* out, __local int* shared) {
            const size_t i = (get_global_id(2) * 4 + get_global_id(1)) * 4 + get_global_id(0);
            shared[get_local_id(0)] = get_work_dim() * 100 + get_local_size(0);
            out[i] = shared[get_local_id(0)];
        })");
    return program;
}

BothJoins::BothJoins()
    : context(advance.context().with_join(GENERATE(Join::marker, Join::callbacks)).with_ledger(ledger)) {
    Context::set_default(context);
}

BothJoins::~BothJoins() {
    CHECK(ledger->audit().size() == 0);
    CHECK(spy::event_references == references_before_);
    spy::joins_refused = spy::callbacks_lost = false;
}

Buffer<cl_int> holding(cl_int value) {
    Buffer<cl_int> buffer(4);
    buffer.fill(value);
    return buffer;
}

Queue<> mistake(const std::string& message) {
    return host([message] { throw std::logic_error(message); });
}

std::vector<std::string> errors_of(const Task<>& task) {
    if (!task.wait_for(120s)) {
        (void)std::fputs("A launch hangs.\n", stderr);
        std::abort();
    }
    std::vector<std::string> messages;
    try {
        task.result();
    } catch (const Failure& failure) {
        for (const std::exception_ptr& error : failure.errors()) {
            messages.emplace_back(Failure({error}).what());
        }
        REQUIRE_FALSE(messages.empty());
    }
    std::ranges::sort(messages);
    return messages;
}

std::vector<std::string> errors_of(const Queue<>& queue) { return errors_of(queue.start()); }

bool refuses(const std::function<void()>& call, const std::string& part) {
    try {
        call();
    } catch (const Error& error) {
        UNSCOPED_INFO(error.what());
        return std::string(error.what()).find(part) != std::string::npos;
    }
    return false;
}

bool ThreadBarrier::attend() {
    --left_;
    for (const auto deadline = std::chrono::steady_clock::now() + 60s;
         left_ > 0 && std::chrono::steady_clock::now() < deadline;) {
        std::this_thread::sleep_for(200us);
    }
    return left_ <= 0;
}

} // namespace cldoctor::queue::testing
