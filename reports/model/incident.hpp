#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "text/named_enum.hpp"

namespace cldoctor {

struct Frame {
    std::string library; ///< Empty where the address lies in no file.
    std::uint64_t offset = 0;
    std::string function;
    std::string file; ///< With `line`, only for a traced program that has debug information.
    int line = 0;
};

/// The headers of OpenCL-CLHPP and the standard library, whose lines are not what a programmer looks for.
inline bool is_wrapper_source(const std::string& file) {
    return contains(file, "/CL/") || contains(file, "/include/sycl/") || contains(file, "/include/c++/");
}

/// The name of the thread that makes the OpenCL calls, in the stack of a death.
constexpr const char* calling_thread_name = "the calling thread";

struct ThreadStack {
    std::int64_t id = 0;
    std::string name;
    std::vector<Frame> frames;
    std::string no_trace; ///< Why there are no frames.
};

NAMED_ENUM(Ending, signal, exit, hang)
NAMED_ENUM(Stage, starting, loading, listing, probing, exiting)

/// A worker's death or hang.
struct Incident {
    Ending ending = Ending::signal;
    Stage stage = Stage::starting;
    std::optional<std::string> signal;
    std::optional<std::string> address;
    std::optional<int> exit_status;
    std::optional<double> waited_seconds;
    bool stack_overflow = false;
    bool unkillable = false;
    std::optional<std::string> call;    ///< The call in progress.
    std::string call_text;              ///< That call with its arguments.
    bool empty_slot = false;            ///< The dispatch table holds no function for it.
    bool gated = false;                 ///< A user event was still unset.
    std::optional<std::string> awaited; ///< The call whose command or object was in question at the time.
    Strings calls_before;
    std::optional<Frame> fault; ///< The innermost frame outside the system's run-time libraries.
    std::vector<ThreadStack> threads;
    std::string output;
    std::string last_error; ///< The C library's errno at a crash, if it says that something ran out.
};

/// How often something was tried, each time in a fresh worker, and how often it went wrong.
struct AttemptCounts {
    int attempts = 1;
    int failures = 0;

    [[nodiscard]] bool intermittent() const { return failures == 1 && attempts > 1; }
};

} // namespace cldoctor
