#pragma once

#include <deque>

#include "countdown.hpp"
#include "event_references.hpp"

namespace cldoctor::queue::detail {

/// The commands of one launch, from their enqueueing until they are known to have ended.
///
/// Their ends are found by asking, oldest first. Callbacks would not do: the marker strategy must work
/// without them, and drivers lose them when a command fails.
class DeviceWork {
public:
    /// Told of each event that has ended. The error is null unless the event is the first of its line to fail.
    using Listener = std::function<void(Id event, Id step, std::exception_ptr error)>;

    DeviceWork(Context context, const Node& root, std::shared_ptr<Mailbox> mailbox, Listener listener);
    ~DeviceWork();
    DeviceWork(const DeviceWork&) = delete;
    DeviceWork& operator=(const DeviceWork&) = delete;

    // These throw on failure. They return an event that the caller holds, and must let go of.

    /// Enqueues a command behind these events. If it enqueues nothing, the events are joined.
    Id enqueue(Id step, std::uint8_t lane, std::span<const Id> after, const Node& node, Values inputs, Value& result);
    /// One event for several, or `none` for none. `host_branches` have finished already.
    Id join(Id step, std::uint8_t lane, std::span<const Id> after, std::size_t host_branches = 0);

    void hold(Id event) { ++events_[event].holders; }
    void let_go(Id event);

    [[nodiscard]] bool has_ended(Id event) const { return events_[event].state != State::pending; }
    /// It failed, or something that it waited on did.
    [[nodiscard]] bool has_failed(Id event) const { return events_[event].state == State::failed; }
    [[nodiscard]] std::size_t pending() const { return pending_; }

    /// Drops a value, though not while a user event is unset, when releasing an object is undefined.
    void retire(Value value);

    void flush();
    /// Whether any event turned out to have ended.
    bool poll();
    /// Waits in the driver for one command, if that is safe and worth it, and says whether it did.
    bool block();

private:
    enum class State : std::uint8_t { pending, complete, failed };

    struct Event {
        cl_event handle;
        Value keep;
        std::unique_ptr<Countdown> countdown;
        Id step;
        Id first_cause; ///< In `causes_`: the events that it waits on.
        Id cause_count;
        Id causes_ended = 0;
        Id holders = 2; ///< Its maker, and its lane until it has ended.
        std::uint8_t lane = 0;
        std::int8_t status_seen = CL_QUEUED;
        State state = State::pending;
        bool is_join = false;
        bool tainted = false;
    };

    struct Lane {
        cl::CommandQueue queue;
        std::deque<Id> pending;
        bool unflushed = false;
        Id suspect_below = 0; ///< Earlier events went into a queue in which a command has failed since.
    };

    Lane& prepare(std::uint8_t lane, std::span<const Id> after);
    Id track(cl_event handle, Id step, std::uint8_t lane, std::span<const Id> after);
    Id host_branches_event(Id step, std::uint8_t lane, std::size_t count);
    Id join_by_marker(Id step, std::uint8_t lane, std::span<const Id> after, const std::string& subject);
    Id join_by_callbacks(Id step, std::uint8_t lane, std::span<const Id> after, const std::string& subject);
    Id join_group(Id step, std::uint8_t lane, std::span<const Id> after);

    [[nodiscard]] std::span<const Id> causes_of(const Event& event) const {
        return std::span(causes_).subspan(event.first_cause, event.cause_count);
    }
    bool causes_have_ended(Event& event);
    std::optional<cl_int> final_status(Id id);
    void settle(Id id, cl_int status);

    Context context_;
    EventReferences books_;
    std::shared_ptr<Mailbox> mailbox_;
    Listener listener_;
    std::vector<Event> events_;
    std::vector<Id> causes_;
    std::array<Lane, lane_count> lanes_;
    std::vector<cl_event> wait_list_;
    std::size_t pending_ = 0;
    std::size_t open_countdowns_ = 0;
    std::vector<Value> retired_;
    std::vector<cl::CommandQueue> spoilt_queues_;
    std::chrono::steady_clock::time_point last_end_;
};

} // namespace cldoctor::queue::detail
