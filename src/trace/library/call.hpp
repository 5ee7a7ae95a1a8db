#pragma once

#include <CL/cl_icd.h>

#include "trace/record.hpp"

namespace cldoctor::trace {

/// The next layer, or the loader. The tracer's own calls go straight here.
extern cl_icd_dispatch next;

/// Where an entry point has the arguments that many share; `absent` if it has none.
struct Shape {
    static constexpr std::uint8_t absent = 0xff;

    const EntryInfo* info = nullptr;
    std::uint8_t wait_list = absent; ///< Its count comes just before it.
    std::uint8_t event_out = absent;
    std::uint8_t blocking = absent;
    std::uint8_t host_pointer = absent;
    std::uint8_t size = absent;
    bool enqueues = false;
    bool retains = false;
    bool releases = false;
    bool asks = false;                 ///< A query, which programs make to find out whether it fails.
    std::vector<std::uint8_t> handles; ///< Arguments that are a counted object or a list of them.
};

const Shape& shape_of(Entry entry);

/// One call on its way through the tracer, which may change its arguments or answer it.
struct Call {
    template <class T> [[nodiscard]] T as(std::size_t index) const {
        if constexpr (std::is_pointer_v<T>) {
            return reinterpret_cast<T>(static_cast<std::uintptr_t>(words[index]));
        } else {
            return static_cast<T>(words[index]);
        }
    }

    /// The handles of a list whose count comes before it.
    [[nodiscard]] std::span<void* const> list_at(std::size_t index) const {
        return index == Shape::absent || words[index] == 0 ? std::span<void* const>()
                                                           : std::span(as<void* const*>(index), as<cl_uint>(index - 1));
    }

    [[nodiscard]] bool blocks() const {
        return entry == Entry::clFinish || entry == Entry::clWaitForEvents ||
               (shape.blocking != Shape::absent && words[shape.blocking] != 0);
    }

    /// The event that an enqueue gave, to the program or to the tracer.
    [[nodiscard]] cl_event event() const {
        return shape.event_out == Shape::absent || words[shape.event_out] == 0 || status != CL_SUCCESS
                   ? nullptr
                   : *as<cl_event*>(shape.event_out);
    }

    /// Makes an enqueue give an event even if the program wants none.
    void demand_event() {
        if (words[shape.event_out] == 0) {
            words[shape.event_out] = reinterpret_cast<std::uintptr_t>(&own_event);
        }
    }

    Entry entry;
    const Shape& shape;
    std::array<std::uint64_t, most_arguments> words;
    cl_int status = CL_SUCCESS;
    void* result = nullptr;
    bool answered = false; ///< It is not to be passed on.
    std::optional<SiteId> site{};
    std::uint32_t number = 0;
    cl_event own_event = nullptr;
    RecordedCall* recorded = nullptr;
    Wait* wait = nullptr;
    std::uint64_t started = 0;
};

/// The answer to a query of fixed size; zero if there is none.
template <class T, class Getter, class Handle> T ask(Getter getter, Handle handle, cl_uint name) {
    T value{};
    getter(handle, name, sizeof(value), &value, nullptr);
    return value;
}

template <class Getter, class... Subject> std::string ask_text(Getter getter, Subject... subject) {
    std::size_t size = 0;
    std::string text(getter(subject..., 0, nullptr, &size) == CL_SUCCESS ? size + 1 : 1, '\0');
    getter(subject..., text.size(), text.data(), nullptr);
    return text.substr(0, text.find('\0'));
}

std::uint64_t nanoseconds_now();

} // namespace cldoctor::trace
