#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// --timeline. Times each call, switches profiling on in each queue, and collects the device's times.
class Timings {
public:
    Timings(Recorder& recorder, Objects& objects) : recorder_(recorder), objects_(objects) {}

    void before(TracedCall& call);
    void after(TracedCall& call);

private:
    struct Pending {
        cl_event event;
        Span span;
    };

    void add(const Span& span);
    void collect(bool all);

    Recorder& recorder_;
    Objects& objects_;
    std::mutex mutex_;
    std::deque<Pending> pending_;
};

} // namespace cldoctor::trace
