#include "layer/command_order.hpp"

#include <algorithm>

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_lanes_of_a_queue = 64;
constexpr std::size_t most_ticks = 128;
constexpr std::size_t most_retired_lanes = 4096;

bool holds(const Ticks& ticks, CommandNumber tick) {
    const auto found = std::ranges::lower_bound(ticks, tick.lane, {}, &CommandNumber::lane);
    return found != ticks.end() && found->lane == tick.lane && found->number >= tick.number;
}

} // namespace

std::uint32_t CommandOrder::new_lane() {
    if (!retired_.empty()) {
        const std::uint32_t lane = retired_.front();
        retired_.pop_front();
        if (is_known(lanes_[lane].tail.own) || retired_.size() > most_retired_lanes) {
            learn(OrderPoint(lanes_[lane].tail));
            lanes_[lane].tail.before = nullptr;
            lanes_[lane].is_gate = false;
            return lane;
        }
        retired_.push_back(lane);
    }
    const auto lane = static_cast<std::uint32_t>(lanes_.size());
    lanes_.push_back({{{lane, 0}}});
    return lane;
}

void CommandOrder::add_to(Ticks& ticks, const OrderPoint& point) const {
    const auto add = [&](CommandNumber tick) {
        const auto place = std::ranges::lower_bound(ticks, tick.lane, {}, &CommandNumber::lane);
        if (place != ticks.end() && place->lane == tick.lane) {
            place->number = std::max(place->number, tick.number);
        } else if (!is_known(tick)) {
            ticks.insert(place, tick);
        }
    };
    if (!is_known(point.own)) {
        add(point.own);
        if (point.before) {
            std::ranges::for_each(*point.before, add);
        }
    }
}

std::shared_ptr<const Ticks> CommandOrder::settled(Ticks ticks) {
    if (ticks.size() > most_ticks) {
        learn_everything();
        return nullptr;
    }
    return ticks.empty() ? nullptr : std::make_shared<const Ticks>(std::move(ticks));
}

/// One whose last command comes before this one anyway, if there is one.
std::uint32_t CommandOrder::lane_for(QueueOrder& queue, Ticks& before) {
    for (const std::uint32_t lane : queue.lanes) {
        if (const CommandNumber tail = lanes_[lane].tail.own; is_known(tail) || holds(before, tail)) {
            return lane;
        }
    }
    if (queue.lanes.size() < most_lanes_of_a_queue) {
        return queue.lanes.emplace_back(new_lane());
    }
    const std::uint32_t lane = queue.lanes[queue.turn++ % queue.lanes.size()];
    add_to(before, lanes_[lane].tail);
    return lane;
}

OrderPoint CommandOrder::enqueue(QueueOrder& queue, std::span<const OrderPoint> waits, bool follows_queue,
                                 bool is_barrier) {
    if (queue.in_order && queue.lanes.empty()) {
        queue.lanes.push_back(new_lane());
    }
    if (queue.in_order && waits.empty()) {
        OrderPoint& tail = lanes_[queue.lanes.front()].tail;
        ++tail.own.number;
        return tail;
    }
    Ticks before;
    for (const OrderPoint& wait : waits) {
        add_to(before, wait);
    }
    add_to(before, queue.barrier);
    if (queue.in_order || follows_queue) {
        std::ranges::for_each(queue.lanes, [&](std::uint32_t lane) { add_to(before, lanes_[lane].tail); });
    }
    const std::uint32_t lane = queue.in_order ? queue.lanes.front() : lane_for(queue, before);
    std::erase_if(before, [&](CommandNumber tick) { return tick.lane == lane; });
    auto shared = settled(std::move(before));
    OrderPoint& tail = lanes_[lane].tail;
    tail = {{lane, tail.own.number + 1}, std::move(shared)};
    if (is_barrier && !queue.in_order) {
        queue.barrier = tail;
    }
    return tail;
}

void CommandOrder::retire(QueueOrder& queue) {
    retired_.insert(retired_.end(), queue.lanes.begin(), queue.lanes.end());
    queue.lanes.clear();
}

OrderPoint CommandOrder::add_user_event() {
    Lane& lane = lanes_[new_lane()];
    lane.is_gate = true;
    ++lane.tail.own.number;
    ++unset_gates_;
    return lane.tail;
}

void CommandOrder::set_user_event(const OrderPoint& event) {
    if (Lane& lane = lanes_[event.own.lane]; lane.is_gate && lane.tail.own.number == event.own.number) {
        learn(event.own);
        lane.is_gate = false;
        --unset_gates_;
        retired_.push_front(event.own.lane);
    }
}

void CommandOrder::learn(CommandNumber tick) {
    if (tick.number != 0) {
        lanes_[tick.lane].known = std::max(lanes_[tick.lane].known, tick.number);
    }
}

void CommandOrder::learn(const OrderPoint& point) {
    learn(point.own);
    if (point.before) {
        std::ranges::for_each(*point.before, [&](CommandNumber tick) { learn(tick); });
    }
}

void CommandOrder::learn(const QueueOrder& queue) {
    for (const std::uint32_t lane : queue.lanes) {
        learn(lanes_[lane].tail);
        lanes_[lane].tail.before = nullptr;
    }
}

void CommandOrder::learn_everything() {
    for (Lane& lane : lanes_) {
        lane.known = lane.is_gate ? lane.known : lane.tail.own.number;
    }
}

bool CommandOrder::knows_everything() const {
    return std::ranges::all_of(lanes_, [&](const Lane& lane) { return lane.is_gate || is_known(lane.tail.own); });
}

bool CommandOrder::precedes(CommandNumber earlier, const OrderPoint& later) const {
    return is_known(earlier) || earlier.lane == later.own.lane || (later.before && holds(*later.before, earlier));
}

Ticks CommandOrder::gates_of(const OrderPoint& point) const {
    Ticks gates;
    if (unset_gates_ > 0 && point.before) {
        std::ranges::copy_if(*point.before, std::back_inserter(gates),
                             [&](CommandNumber tick) { return lanes_[tick.lane].is_gate && !is_known(tick); });
    }
    return gates;
}

} // namespace cldoctor::trace
