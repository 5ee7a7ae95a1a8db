#pragma once

// What a probe can expect. Each expectation is recorded before it is checked, and a broken one ends
// the probe with the call under test to blame.

#include "worker/session.hpp"

namespace cldoctor {

/// Flushes the events' queues, gives the driver time to get it wrong, and expects none to have finished.
void expect_pending(const Events& events, const std::string& until = "its wait list is complete");

/// The two halves of expect_pending(), for many events with a reason each.
void give_time_to(const Events& events);
void expect_still_pending(const cl::Event& event, const std::string& until);

/// For what must happen, though the specification gives it no deadline.
void expect_eventually(const std::string& expected, const std::function<bool()>& condition);

/// Polls, with no flush or wait.
void expect_completes_unprompted(const cl::Event& event, const std::string& expected);

/// Flushes the event's queue, waits for it, and expects CL_COMPLETE.
void expect_completes(Session& session, const cl::Event& event);

/// Expects the status without flushing or waiting.
void expect_status(const cl::Event& event, cl_int status, const std::string& when);

/// What the first failing call inside `calls` returns, or CL_SUCCESS.
cl_int status_of(const std::function<void()>& calls);

void expect_error(cl_int error, const std::string& given, const std::function<void()>& calls);

/// Expects the value that the last query returned to lie in a range.
void expect_within(const std::string& what, std::uint64_t value, std::uint64_t at_least,
                   std::uint64_t at_most = UINT64_MAX);

void expect_answer(cl_uint name, std::uint64_t actual, std::uint64_t expected);

template <class T, class Getter, class Object>
void expect_info(Getter getter, Object object, cl_uint name, T expected) {
    expect_answer(name, word_of(info<T>(getter, object, name)), word_of(expected));
}

void expect_bytes(const void* actual, const void* expected, std::size_t count, std::size_t element_size,
                  const std::string& what);

/// Expects host memory to hold these values, bit for bit.
template <class T> void expect_data(std::span<T> actual, const std::vector<T>& expected, const std::string& what) {
    expect_bytes(actual.data(), expected.data(), expected.size(), sizeof(T), what);
}

/// Changes host or mapped memory, as a recorded step.
template <class T> void overwrite(std::span<T> memory, const std::vector<T>& values) {
    std::ranges::copy(values, memory.begin());
    seam::note(Entry::host_write, {word_of(memory.data()), values.size() * sizeof(T)});
}

/// Reads a whole buffer through the probe's queue.
template <class T> std::span<T> read_back(Session& session, const cl::Buffer& buffer, std::size_t count) {
    const std::span<T> values = session.host(std::vector<T>(count));
    session.queue().enqueueReadBuffer(buffer, CL_TRUE, 0, values.size_bytes(), values.data());
    // So that a read that returns too early fails only the probe of that.
    session.queue().finish();
    return values;
}

template <class T>
void expect_contents(Session& session, const cl::Buffer& buffer, const std::vector<T>& expected,
                     const std::string& what) {
    expect_data(read_back<T>(session, buffer, expected.size()), expected, what);
}

/// Waits for a callback, and expects one call, with this status and its own event.
void expect_called(const Counter& counter, cl_int status);

/// Expects this many calls so far, after a moment in which more could arrive.
void expect_calls(const std::vector<const Counter*>& counters, int times, const std::string& when);

void expect_calls_so_far(const std::vector<const Counter*>& counters, int times, const std::string& when);

/// Expects a callback that has read its event's status to have found this one or a later.
void expect_status_read(const Counter& counter, cl_int at_most);

void expect_distinct(const void* made, const void* retained, const std::string& kind);

/// For what the vocabulary cannot express. No reproducer can be written for a probe that fails here.
void expect_that(bool holds, const std::string& expected, const std::string& actual);

/// Polls until the condition holds or the time is up, and returns whether it holds.
bool poll_until(double seconds, const std::function<bool()>& condition);

cl_int execution_status(const cl::Event& event);
std::string status_name(cl_int status);

} // namespace cldoctor
