#pragma once

#include "opencl/call.hpp"
#include "protocol/trace_record.hpp"

namespace cldoctor::trace {

/// The next layer, or the loader. The tracer's own calls go straight here.
extern cl_icd_dispatch next;

/// The bytes of a buffer that a launch changed. Their number is 0 if it changed none.
struct SeenWrite {
    cl_mem memory = nullptr;
    std::size_t start = 0;
    std::size_t size = 0;
};

/// One call on its way through the tracer, which may change its arguments or answer it.
struct TracedCall : Call {
    TracedCall(Entry called, const ArgumentWords& arguments, Invoker invoker, void* fetched = nullptr)
        : Call(called, arguments), invoke(invoker),
          function(fetched != nullptr ? fetched : reinterpret_cast<void* const*>(&next)[info.slot]) {}

    void pass_on() { invoke(*this, function); }

    /// Makes an enqueue give an event even if the program wants none.
    void demand_event() {
        if (words[info.event_out] == 0) {
            words[info.event_out] = word_of(&own_event);
        }
    }

    /// The event that the program gets, or null.
    [[nodiscard]] cl_event programs_event() const { return own_event == nullptr ? event() : nullptr; }

    Invoker invoke;
    void* function;        ///< That it is passed on to.
    bool answered = false; ///< It is not to be passed on.
    std::optional<SiteId> site;
    std::uint32_t number = 0;
    std::uint32_t thread = 0;
    cl_event own_event = nullptr;
    RecordedCall* recorded = nullptr;
    Wait* wait = nullptr;
    std::uint64_t started = 0;
    std::uint64_t timed_from = 0;
    std::vector<SeenWrite> seen_writes; ///< Only of a launch that `verify` captured.
};

/// The answer to a query of fixed size; zero if there is none.
template <class T, class Getter, class Handle> T ask(Getter getter, Handle handle, cl_uint name) {
    T value{};
    getter(handle, name, sizeof(value), &value, nullptr);
    return value;
}

template <class T, class Getter, class... Subject> std::vector<T> ask_list(Getter getter, Subject... subject) {
    std::size_t size = 0;
    std::vector<T> items(getter(subject..., 0, nullptr, &size) == CL_SUCCESS ? size / sizeof(T) : 0);
    if (!items.empty() && getter(subject..., size, items.data(), nullptr) != CL_SUCCESS) {
        items.clear();
    }
    return items;
}

template <class Getter, class... Subject> std::string ask_text(Getter getter, Subject... subject) {
    const std::vector<char> text = ask_list<char>(getter, subject...);
    return {text.begin(), std::ranges::find(text, '\0')};
}

template <class T> T memory_info(cl_mem memory, cl_mem_info name) {
    return ask<T>(next.clGetMemObjectInfo, memory, name);
}

/// The buffer that a sub-buffer or an image is made from, or else the object itself.
cl_mem whole_memory_of(cl_mem memory);

/// A function of an extension, from the context's platform. Null if that lacks it.
void* fetch(cl_context context, const char* name);
#define CL_FETCH(context, function) reinterpret_cast<decltype(&::function)>(fetch(context, #function))

std::string source_of(const api::clCreateProgramWithSource& create);

// Of a call that builds, compiles or links.
std::string_view options_of(const Call& call);
std::string build_logs(const Call& call);

inline cl_int status_of(cl_event event) {
    return ask<cl_int>(next.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

/// What becomes of such a command is up to the driver, and some never finish it.
inline bool follows_failed_command(const Call& call) {
    return std::ranges::any_of(call.wait_list(),
                               [](void* event) { return status_of(static_cast<cl_event>(event)) < 0; });
}

std::uint64_t nanoseconds_now();

} // namespace cldoctor::trace
