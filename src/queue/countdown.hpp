#pragma once

#include <atomic>

#include "mailbox.hpp"

namespace cldoctor::queue::detail {

/// Sets a user event from the callback of the last of some events to complete. It is the only code
/// of the library that runs on a driver's thread, and is safe from callbacks that come late, twice or never.
class Countdown {
public:
    Countdown(cl_event target, std::size_t count, std::shared_ptr<Mailbox> mailbox);
    /// Callbacks that come after this do nothing.
    ~Countdown();
    Countdown(const Countdown&) = delete;
    Countdown& operator=(const Countdown&) = delete;

    /// Counts one when the event completes. Throws DeviceError.
    void watch(cl_event event);

    /// Sets the target without waiting, unless it is being set already.
    void set_now(cl_int status);

    /// What the target was set to, or what that call failed with. Only once the call has returned,
    /// since drivers crash if a user event is released under it.
    [[nodiscard]] std::optional<cl_int> outcome() const;

    struct State;

private:
    std::shared_ptr<State> state_;
    std::vector<std::uintptr_t> tickets_;
};

} // namespace cldoctor::queue::detail
