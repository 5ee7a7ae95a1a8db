#pragma once

// What must finish before what, by the specification and by what the host has learnt. It is a vector clock: commands
// lie in lanes, each of which is in order, and a command knows how far along the other lanes it has to wait. Past its
// limits it assumes more order than there is, so it can miss a hazard and cannot invent one.

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace cldoctor::trace {

/// A command or a user event. Number 0 is nothing, and counts as finished.
struct CommandNumber {
    std::uint32_t lane = 0;
    std::uint64_t number = 0;

    bool operator==(const CommandNumber&) const = default;
};

/// Sorted by lane.
using Ticks = std::vector<CommandNumber>;

/// A command, with the latest of each other lane that finishes before it. Those known to have finished may be left out.
struct OrderPoint {
    CommandNumber own;
    std::shared_ptr<const Ticks> before;
};

struct QueueOrder {
    bool in_order = true;
    std::vector<std::uint32_t> lanes;
    OrderPoint barrier; ///< The latest.
    std::size_t turn = 0;
};

class CommandOrder {
public:
    /// `follows_queue` is for a marker or a barrier with no wait list.
    OrderPoint enqueue(QueueOrder& queue, std::span<const OrderPoint> waits, bool follows_queue, bool is_barrier);
    void retire(QueueOrder& queue);

    OrderPoint add_user_event();
    void set_user_event(const OrderPoint& event);

    // The host learns that these have finished.
    void learn(const OrderPoint& point);
    void learn(const QueueOrder& queue);
    void learn(CommandNumber tick);
    void learn_everything();

    [[nodiscard]] bool is_known(CommandNumber tick) const {
        return tick.number == 0 || tick.number <= lanes_[tick.lane].known;
    }
    [[nodiscard]] bool knows_everything() const;
    [[nodiscard]] bool precedes(CommandNumber earlier, const OrderPoint& later) const;
    /// The unset user events that hold it back.
    [[nodiscard]] Ticks gates_of(const OrderPoint& point) const;

private:
    struct Lane {
        OrderPoint tail;
        std::uint64_t known = 0;
        bool is_gate = false;
    };

    std::uint32_t new_lane();
    void add_to(Ticks& ticks, const OrderPoint& point) const;
    std::shared_ptr<const Ticks> settled(Ticks ticks);
    std::uint32_t lane_for(QueueOrder& queue, Ticks& before);

    std::vector<Lane> lanes_;
    std::deque<std::uint32_t> retired_;
    std::size_t unset_gates_ = 0;
};

} // namespace cldoctor::trace
