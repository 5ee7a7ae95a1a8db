#pragma once

#include "layer/bounds.hpp"
#include "layer/programs.hpp"

namespace cldoctor::trace {

/// The parts of the tracer that `sanitize` and `verify` build on.
struct Tracking {
    Recorder& recorder;
    Objects& objects;
    Waits& waits;
    Launches& launches;
    Bounds& bounds;
    Programs& programs;
    Directory& directory;
};

} // namespace cldoctor::trace
