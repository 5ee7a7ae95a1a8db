#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// --timeline and `profile`. Times each call, switches profiling on in each queue, and collects the device's times.
class Timings {
public:
    Timings(Recorder& recorder, Objects& objects, bool keeps_every_call)
        : recorder_(recorder), objects_(objects), keeps_every_call_(keeps_every_call) {}

    void before(TracedCall& call);
    void after(TracedCall& call);

private:
    struct Pending {
        cl_event event;
        Span span;
    };

    void add(const Span& span);
    void collect(bool all);
    /// Needs the lock.
    std::uint64_t bytes_moved_by(const Call& call);

    Recorder& recorder_;
    Objects& objects_;
    bool keeps_every_call_; ///< Otherwise brief ones that wait for nothing are left out.
    std::mutex mutex_;
    std::deque<Pending> pending_;
};

} // namespace cldoctor::trace
