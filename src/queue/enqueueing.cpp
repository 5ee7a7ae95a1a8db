// DeviceWork: commands and joins on their way to the driver.

#include <algorithm>

#include "context_state.hpp"
#include "device_work.hpp"

namespace cldoctor::queue::detail {
namespace {

/// Drivers take quadratic time over one long wait list, so wide joins are made in stages.
constexpr std::size_t widest_join = 64;

cl_event new_user_event(const Context& context) {
    cl_int status = CL_SUCCESS;
    cl_event event = clCreateUserEvent(context.native()(), &status);
    check(status, "clCreateUserEvent");
    return event;
}

} // namespace

DeviceWork::DeviceWork(Context context, const Node& root, std::shared_ptr<Mailbox> mailbox, Listener listener)
    : context_(std::move(context)), books_(context_.ledger().get(), root), mailbox_(std::move(mailbox)),
      listener_(std::move(listener)) {
    events_.reserve(static_cast<std::size_t>(root.size));
}

DeviceWork::~DeviceWork() {
    for (Lane& lane : lanes_) {
        if (lane.queue() != nullptr && lane.pending.empty()) {
            context_.state().return_queue(std::move(lane.queue));
        }
    }
}

DeviceWork::Lane& DeviceWork::prepare(std::uint8_t lane, std::span<const Id> after) {
    wait_list_.clear();
    for (const Id id : after) {
        wait_list_.push_back(events_[id].handle);
        // A queue that another waits on must be flushed.
        if (Lane& other = lanes_[events_[id].lane]; events_[id].lane != lane && std::exchange(other.unflushed, false)) {
            clFlush(other.queue());
        }
    }
    Lane& own = lanes_[lane];
    if (own.queue() == nullptr) {
        own.queue = context_.state().borrow_queue();
    }
    return own;
}

Id DeviceWork::track(cl_event handle, Id step, std::uint8_t lane, std::span<const Id> after) {
    const auto id = static_cast<Id>(events_.size());
    events_.push_back({handle, nullptr, nullptr, step, static_cast<Id>(causes_.size()), static_cast<Id>(after.size())});
    events_.back().lane = lane;
    causes_.insert(causes_.end(), after.begin(), after.end());
    lanes_[lane].pending.push_back(id);
    ++pending_;
    return id;
}

Id DeviceWork::enqueue(Id step, std::uint8_t lane, std::span<const Id> after, const Node& node, Values inputs,
                       Value& result) {
    Lane& own = prepare(lane, after);
    cl_event handle = nullptr;
    Slot slot{context_, own.queue(), static_cast<cl_uint>(after.size()), after.empty() ? nullptr : wait_list_.data(),
              &handle};
    std::exception_ptr error;
    try {
        result = node.issue(slot, inputs);
    } catch (...) {
        error = std::current_exception();
    }
    Id id = none;
    if (handle != nullptr) {
        own.unflushed = true;
        books_.created(handle, false, slot.subject.empty() ? node.name : slot.subject, "enqueued", wait_list_);
        id = track(handle, step, lane, after);
        events_[id].keep = std::move(slot.keep);
    }
    if (error) {
        let_go(id);
        std::rethrow_exception(error);
    }
    return id != none ? id : join(step, lane, after);
}

Id DeviceWork::join(Id step, std::uint8_t lane, std::span<const Id> after, std::size_t host_branches) {
    if (after.empty()) {
        return none;
    }
    std::vector<Id> stage(after.begin(), after.end());
    std::ranges::for_each(stage, [&](Id id) { hold(id); });
    std::size_t joined = 0;
    try {
        if (host_branches > 0) {
            stage.push_back(host_branches_event(step, lane, host_branches));
        }
        while (stage.size() - joined > 1) {
            const auto group = std::span(stage).subspan(joined, std::min(widest_join, stage.size() - joined));
            const Id made = join_group(step, lane, group);
            std::ranges::for_each(group, [&](Id id) { let_go(id); });
            joined += group.size();
            stage.push_back(made);
        }
    } catch (...) {
        std::ranges::for_each(std::span(stage).subspan(joined), [&](Id id) { let_go(id); });
        throw;
    }
    return stage.back();
}

/// Host branches take part as one user event, so that a join's history names all that it stands for.
Id DeviceWork::host_branches_event(Id step, std::uint8_t lane, std::size_t count) {
    cl_event handle = new_user_event(context_);
    books_.created(handle, true, count == 1 ? "host branch" : "host branches", "host code has returned", {});
    const Id id = track(handle, step, lane, {});
    events_[id].countdown = std::make_unique<Countdown>(handle, 0, mailbox_);
    events_[id].countdown->set_now(CL_COMPLETE);
    events_[id].status_seen = CL_COMPLETE;
    books_.status_seen(handle, CL_COMPLETE);
    ++open_countdowns_;
    return id;
}

Id DeviceWork::join_group(Id step, std::uint8_t lane, std::span<const Id> after) {
    const std::string subject = books_.is_on() ? "join of " + std::to_string(after.size()) + " branches" : "";
    for (const Id id : after) {
        books_.retain(events_[id].handle, subject);
    }
    try {
        const Id id = context_.join() == Join::marker ? join_by_marker(step, lane, after, subject)
                                                      : join_by_callbacks(step, lane, after, subject);
        events_[id].is_join = true;
        std::ranges::for_each(after, [&](Id cause) { hold(cause); });
        return id;
    } catch (...) {
        for (const Id id : after) {
            books_.release(events_[id].handle, "join failed");
        }
        throw;
    }
}

Id DeviceWork::join_by_marker(Id step, std::uint8_t lane, std::span<const Id> after, const std::string& subject) {
    Lane& own = prepare(lane, after);
    cl_event handle = nullptr;
    check(clEnqueueMarkerWithWaitList(own.queue(), static_cast<cl_uint>(after.size()), wait_list_.data(), &handle),
          "clEnqueueMarkerWithWaitList");
    own.unflushed = true;
    books_.created(handle, false, subject, "marker", wait_list_);
    return track(handle, step, lane, after);
}

Id DeviceWork::join_by_callbacks(Id step, std::uint8_t lane, std::span<const Id> after, const std::string& subject) {
    prepare(lane, after);
    // A callback flushes nothing.
    flush();
    cl_event handle = new_user_event(context_);
    books_.created(handle, true, subject, "countdown", wait_list_);
    const Id id = track(handle, step, lane, after);
    Countdown& countdown = *(events_[id].countdown = std::make_unique<Countdown>(handle, after.size(), mailbox_));
    ++open_countdowns_;
    try {
        for (cl_event event : wait_list_) {
            countdown.watch(event);
        }
    } catch (const DeviceError&) {
        // Nothing waits on it yet, and a negative status can spoil the context.
        countdown.set_now(CL_COMPLETE);
        let_go(id);
        throw;
    }
    return id;
}

void DeviceWork::flush() {
    for (Lane& lane : lanes_) {
        if (std::exchange(lane.unflushed, false)) {
            clFlush(lane.queue());
        }
    }
}

} // namespace cldoctor::queue::detail
