#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// Follows what waits on what, so that a thread which blocks can record what it is waiting for.
class Waits {
public:
    Waits(Recorder& recorder, Objects& objects) : recorder_(recorder), objects_(objects) {}

    void before(TracedCall& call);
    void after(TracedCall& call);

    /// Whether an enqueue could be waited for at once with no risk of deadlock.
    bool may_wait_for(const TracedCall& call);
    bool has_unset_gates();
    /// Whether any command waits on a user event that is unset.
    bool holds_commands_back();
    /// Flushes the context's queues, which a launch may depend on. Programs also work on one buffer from several queues
    /// at once, so this waits for them all if it safely can, and returns whether it did.
    bool finish_other_work(const Call& call, bool in_order);

private:
    struct Prerequisites {
        Gates gates;
        SiteId unflushed = 0;
    };

    // These need the lock.
    void add_gates(Gates& gates, const Gates& more) const;
    [[nodiscard]] SiteId unflushed_behind(const QueueState& queue, std::uint64_t command, int depth = 0) const;
    void add_event_needs(Prerequisites& needs, const Object* event) const;
    Prerequisites needs_of(const TracedCall& call);
    void note_flushes(const TracedCall& call);
    void note_command(const TracedCall& call, SiteId site);

    void record_wait(TracedCall& call, Wait& wait, const Prerequisites& needs);
    void note_polling(TracedCall& call);
    void note_status_set(TracedCall& call, const api::clSetUserEventStatus& set);
    void begin_wait(TracedCall& call);

    Recorder& recorder_;
    Objects& objects_;
    std::set<std::uint32_t> unset_;
    const void* polled_ = nullptr;
    std::uint32_t polls_ = 0;
};

} // namespace cldoctor::trace
