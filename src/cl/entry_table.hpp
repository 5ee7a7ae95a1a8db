#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cldoctor {

/// What the call record can hold: an OpenCL call, or a step of the probes' vocabulary.
enum class Entry : std::uint16_t {
#define CL_ENTRY(name, ...) name,
#include "cl/entry_points.def"
#undef CL_ENTRY
    host_data,
    host_write,
    counting_callback,
    open_soon,
    pause,
    on_threads,
    cycle_begins,
    expect_no_growth,
    expect_error,
    expect_info,
    expect_data,
    expect_pending,
    expect_completes,
    expect_unprompted,
    expect_distinct,
    expect_called,
    expect_calls,
    expect_status_read,
    expect_unrecorded,
    count
};

constexpr auto call_count = static_cast<std::size_t>(Entry::host_data);

/// What an argument is, as far as recording and showing it go.
enum class Kind : std::uint8_t { number, status, flags, property, pointer, text, sizes, handle, handles, event_out };

struct Parameter {
    std::string_view name;
    Kind kind = Kind::number;
    std::string_view object; ///< For handles: "event", "queue" and so on.
};

struct EntryInfo {
    std::string_view name;
    int since = 0;
    std::size_t slot = 0; ///< Index in a driver's dispatch table.
    std::vector<Parameter> parameters;
    std::string_view makes; ///< The kind of object that it returns, if any.
};

const EntryInfo& info_of(Entry entry);
std::optional<Entry> entry_named(std::string_view name);

/// The calls that a platform of this version does not have.
std::vector<std::string> calls_newer_than(int version);

} // namespace cldoctor
