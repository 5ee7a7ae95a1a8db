#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// Counts what the program does, and times the calls that are often made for nothing.
class ActivityCount {
public:
    ActivityCount(Recorder& recorder, Objects& objects) : recorder_(recorder), objects_(objects) {}

    void before(TracedCall& call) const;
    void after(TracedCall& call);

private:
    void note_choice(TracedCall& call);
    void note_device(cl_command_queue queue);
    void note_build(const TracedCall& call, Site& site, std::uint64_t nanoseconds);

    Recorder& recorder_;
    Objects& objects_;
    Strings devices_;
    std::set<std::size_t> builds_;
    std::uint32_t commands_since_wait_ = 0;
    bool last_was_launch_ = false;
    /// A wait for one launch. It was needless if only another launch follows.
    std::pair<Site*, std::uint64_t> wait_{};
};

} // namespace cldoctor::trace
