#pragma once

#include "trace/library/objects.hpp"

namespace cldoctor::trace {

/// Follows what waits on what, so that a thread which blocks can leave word of what it needs.
class Waits {
public:
    Waits(Journal& journal, Objects& objects) : journal_(journal), objects_(objects) {}

    void before(Call& call);
    void after(Call& call);

    /// Whether an enqueue could be waited for at once with no risk of deadlock.
    bool may_wait_for(const Call& call);
    bool has_unset_gates();

private:
    struct Needs {
        Gates gates;
        SiteId unflushed = 0;
    };

    // These need the lock.
    void add_gates(Gates& gates, const Gates& more) const;
    [[nodiscard]] SiteId unflushed_behind(const QueueState& queue, std::uint64_t command, int depth = 0) const;
    void add_event_needs(Needs& needs, const Object* event) const;
    Needs needs_of(const Call& call);
    void note_flushes(const Call& call);
    void note_command(const Call& call, SiteId site);

    void leave_word(Call& call, Wait& wait, const Needs& needs);
    void note_polling(Call& call);

    Journal& journal_;
    Objects& objects_;
    std::set<std::uint32_t> unset_;
    const void* polled_ = nullptr;
    std::uint32_t polls_ = 0;
};

/// Puts a function of the tracer's in front of an event's callback, so that calls made inside it are known to be.
void relay_callback(Call& call);

} // namespace cldoctor::trace
