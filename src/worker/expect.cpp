#include "worker/expect.hpp"

#include <cstring>
#include <thread>

#include <fmt/core.h>

#include "opencl/errors.hpp"
#include "opencl/properties.hpp"
#include "system/own_threads.hpp"

namespace cldoctor {
namespace {

using namespace std::chrono_literals;

/// For a thread that the system never gets round to.
constexpr double longest_stall = 2;

/// Lets a small command that is wrongly let go finish. A device and a driver's timers need only a moment. But a busy
/// machine may not run the driver's threads in it, so it lasts until they are idle or have had that much processor
/// time.
void hold() {
    seam::note(Entry::pause, {});
    const Job& job = ProbeMonitor::current().job();
    const double command = ProbeMonitor::current().pace().command;
    const double own_time = command >= DriverDelays::slow ? 1.5 * command : 0;
    const double moment = job.patience / 50 + std::min(own_time, job.timeout / 2);
    const double used_before = system::other_threads().processor_seconds;
    std::this_thread::sleep_for(std::chrono::duration<double>(moment));
    poll_until(longest_stall, [&] {
        const system::OtherThreads driver = system::other_threads();
        return !driver.have_work || driver.processor_seconds - used_before >= moment;
    });
}

[[noreturn]] void disappoint(const std::string& expected, const std::string& actual,
                             Fault fault = Fault::wrong_result) {
    ProbeMonitor::current().fail(fault, expected, actual);
}

void await(const std::string& expected, const std::function<bool()>& condition) {
    if (const double patience = ProbeMonitor::current().patience(); !poll_until(patience, condition)) {
        disappoint(expected, fmt::format("no sign of it in {} s", patience), Fault::never_happened);
    }
}

void flush_queue_of(const cl::Event& event) {
    if (auto* queue = info<cl_command_queue>(clGetEventInfo, event(), CL_EVENT_COMMAND_QUEUE)) {
        clFlush(queue);
    }
}

std::string element_text(const std::byte* bytes, std::size_t size) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes, std::min(size, sizeof(value)));
    return fmt::format("{:#x}", value);
}

} // namespace

bool poll_until(double seconds, const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    for (auto pause = 20us; !condition(); pause = std::min<std::chrono::microseconds>(pause * 2, 1ms)) {
        if (std::chrono::steady_clock::now() > deadline) {
            return condition();
        }
        seam::note_progress();
        std::this_thread::sleep_for(pause);
    }
    return true;
}

cl_int execution_status(const cl::Event& event) {
    return info<cl_int>(clGetEventInfo, event(), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

std::string status_name(cl_int status) {
    constexpr std::array names{"CL_COMPLETE", "CL_RUNNING", "CL_SUBMITTED", "CL_QUEUED"};
    return status >= 0 && status <= CL_QUEUED ? names.at(static_cast<std::size_t>(status))
                                              : fmt::format("status {}", status);
}

void give_time_to(const Events& events) {
    for (const cl::Event& event : events) {
        flush_queue_of(event);
    }
    hold();
}

void expect_still_pending(const cl::Event& event, const std::string& until) {
    seam::note(Entry::expect_pending, {word_of(event())});
    if (const cl_int status = execution_status(event); status <= CL_COMPLETE) {
        disappoint("the command to wait until " + until, status_name(status) + " before that");
    }
}

void expect_pending(const Events& events, const std::string& until) {
    give_time_to(events);
    for (const cl::Event& event : events) {
        expect_still_pending(event, until);
    }
}

void expect_eventually(const std::string& expected, const std::function<bool()>& condition) {
    seam::note(Entry::expect_unrecorded, {});
    await(expected, condition);
}

void expect_completes_unprompted(const cl::Event& event, const std::string& expected) {
    seam::note(Entry::expect_unprompted, {word_of(event())});
    await(expected, [&] { return execution_status(event) == CL_COMPLETE; });
}

void expect_completes(Session& session, const cl::Event& event) {
    flush_queue_of(event);
    // Polling first tells a command that never finishes from a wait that never returns.
    if (!poll_until(0.05, [&] { return execution_status(event) <= CL_COMPLETE; })) {
        ProbeMonitor::current().awaiting(event());
    }
    const cl_int waited = status_of([&] { event.wait(); });
    ProbeMonitor::current().awaiting(nullptr);
    seam::note(Entry::expect_completes, {word_of(event())});
    const cl_int status = execution_status(event);
    if (status < 0) {
        const bool resources = status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
        disappoint("the command to complete", "it ended with " + error_name(status),
                   resources ? Fault::out_of_resources : Fault::wrong_result);
    }
    if (waited != CL_SUCCESS) {
        ProbeMonitor::current().fail_call("clWaitForEvents", waited);
    }
    if (status != CL_COMPLETE) {
        session.blame("clWaitForEvents");
        disappoint("CL_COMPLETE once clWaitForEvents has returned", status_name(status));
    }
}

void expect_status(const cl::Event& event, cl_int status, const std::string& when) {
    const cl_int actual = execution_status(event);
    seam::note(Entry::expect_info, {word_of(status), word_of(status), word_of(actual)});
    if (actual != status) {
        disappoint(status_name(status) + " " + when, status_name(actual));
    }
}

cl_int status_of(const std::function<void()>& calls) {
    const ErrorsAllowed allowed;
    try {
        calls();
    } catch (const cl::Error& error) {
        return error.err();
    }
    return allowed.status();
}

void expect_error(cl_int error, const std::string& given, const std::function<void()>& calls) {
    const cl_int status = status_of(calls);
    seam::note(Entry::expect_error, {word_of(error)});
    if (status != error) {
        const bool resources = status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
        disappoint(error_name(error) + " for " + given, status == CL_SUCCESS ? "CL_SUCCESS" : error_name(status),
                   resources ? Fault::out_of_resources : Fault::wrong_result);
    }
}

void expect_within(const std::string& what, std::uint64_t value, std::uint64_t at_least, std::uint64_t at_most) {
    seam::note(Entry::expect_info, {at_least, at_most, value});
    if (value < at_least || value > at_most) {
        const char* bound = value < at_least ? "at least " : "at most ";
        disappoint(
            fmt::format("{} to be {}{}", what, at_least == at_most ? "" : bound, value < at_least ? at_least : at_most),
            std::to_string(value));
    }
}

void expect_answer(cl_uint name, std::uint64_t actual, std::uint64_t expected) {
    seam::note(Entry::expect_info, {expected, expected, actual});
    if (actual != expected) {
        disappoint(fmt::format("{} to be {:#x}", property_name(name), expected), fmt::format("{:#x}", actual));
    }
}

void expect_bytes(const void* actual, const void* expected, std::size_t count, std::size_t element_size,
                  const std::string& what) {
    seam::note(Entry::expect_data, {word_of(actual), count * element_size, word_of(expected)});
    seam::note_progress();
    if (std::memcmp(actual, expected, count * element_size) == 0) {
        return;
    }
    const auto at = [&](const void* data, std::size_t index) {
        return static_cast<const std::byte*>(data) + index * element_size;
    };
    std::size_t wrong = 0;
    std::size_t first = 0;
    for (std::size_t index = count; index-- > 0;) {
        if (std::memcmp(at(actual, index), at(expected, index), element_size) != 0) {
            ++wrong;
            first = index;
        }
    }
    const char* unit = element_size == 1 ? "byte" : "element";
    disappoint(what, fmt::format("{} of {} wrong; {} {} is {}, not {}", wrong, counted(count, unit), unit, first,
                                 element_text(at(actual, first), element_size),
                                 element_text(at(expected, first), element_size)));
}

void expect_called(const Counter& counter, cl_int status) {
    seam::note(Entry::expect_called, {word_of(&counter), word_of(status)});
    const double patience = ProbeMonitor::current().patience();
    const std::string expected =
        fmt::format("one call of the callback, with {}", status < 0 ? "a negative status" : status_name(status));
    // A driver may deliver its callbacks one after another, in any order.
    while (counter.calls == 0) {
        const std::uint32_t seen = callbacks_arrived();
        if (!poll_until(patience, [&] { return counter.calls > 0 || callbacks_arrived() != seen; })) {
            break;
        }
    }
    if (counter.calls == 0) {
        const char* seen = counter.event_given == nullptr ? "no call in" : "a call that is stuck in the driver after";
        disappoint(expected, fmt::format("{} {} s", seen, patience), Fault::never_happened);
    }
    if (status < 0 ? counter.status_given >= 0 : counter.status_given != status) {
        disappoint(expected, "a call with " + status_name(counter.status_given));
    }
    if (counter.event_given != counter.event) {
        disappoint(expected, "a call with another event");
    }
    if (counter.calls != 1) {
        disappoint(expected, fmt::format("{} calls", counter.calls.load()));
    }
}

void expect_calls(const std::vector<const Counter*>& counters, int times, const std::string& when) {
    hold();
    expect_calls_so_far(counters, times, when);
}

void expect_status_read(const Counter& counter, cl_int at_most) {
    seam::note(Entry::expect_status_read, {word_of(&counter), word_of(at_most)});
    if (const cl_int read = counter.status_read; read > at_most) {
        disappoint(fmt::format("an event to have reached {} inside its callback for that", status_name(at_most)),
                   status_name(read));
    }
}

void expect_calls_so_far(const std::vector<const Counter*>& counters, int times, const std::string& when) {
    for (const Counter* counter : counters) {
        seam::note(Entry::expect_calls, {word_of(counter), word_of(times)});
        if (const int calls = counter->calls; calls != times) {
            disappoint(fmt::format("{} of the callback {}", counted(static_cast<std::size_t>(times), "call"), when),
                       counted(static_cast<std::size_t>(calls), "call"));
        }
    }
}

void expect_distinct(const void* made, const void* retained, const std::string& kind) {
    seam::note(Entry::expect_distinct, {word_of(made), word_of(retained)});
    if (made == retained) {
        disappoint("a new " + kind + " to have a handle of its own", "that of one which is still held");
    }
}

void expect_that(bool holds, const std::string& expected, const std::string& actual) {
    seam::note(Entry::expect_unrecorded, {});
    if (!holds) {
        disappoint(expected, actual);
    }
}

} // namespace cldoctor
