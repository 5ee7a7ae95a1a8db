#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cldoctor {

/// What the call record can hold: an OpenCL call, or a step of the probes' vocabulary.
enum class Entry : std::uint16_t {
#define CL_ENTRY(name, ...) name,
#include "opencl/all_entry_points.def"
#undef CL_ENTRY
    host_data,
    host_write,
    counting_callback,
    open_soon,
    pause,
    on_threads,
    cycle_begins,
    // The expectations come last.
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

// The core calls come first, and then the others that have a dispatch slot.
constexpr auto core_call_count = static_cast<std::size_t>(Entry::clCreateFromGLBuffer);
constexpr auto slot_call_count = static_cast<std::size_t>(Entry::clHostMemAllocINTEL);
constexpr auto call_count = static_cast<std::size_t>(Entry::host_data);

constexpr std::size_t most_arguments = 14;

/// The position of a parameter.
using ParameterIndex = std::uint8_t;
constexpr ParameterIndex no_parameter = 0xff;

enum class ObjectType : std::uint8_t {
    none,
    platform,
    device,
    context,
    queue,
    memory,
    sampler,
    program,
    kernel,
    event,
    allocation ///< Of SVM or USM. It has no handle.
};

/// "queue", "memory" and so on.
std::string_view object_name(ObjectType type);

/// What an argument is. From `sizes` on, it is a pointer.
enum class Kind : std::uint8_t {
    number,
    status,
    flags,
    property, ///< The name of a query.
    handle,
    sizes, ///< An origin, a region or work sizes.
    handles,
    event_out,
    status_out,
    output,
    text,
    texts,
    bytes,
    size_list,
    host_memory,
    svm,
    svm_list,
    kernel_argument,
    context_properties,
    property_list,
    image_format,
    image_description,
    callback,
    opaque,
};

/// What a command does to the memory that an argument names.
enum class Access : std::uint8_t { none, read, write };

struct Parameter {
    std::string_view name;
    Kind kind = Kind::number;
    ObjectType object = ObjectType::none;
    Access access = Access::none;
    /// It points to as many elements as the argument `length` says or, if there is none, to `fixed_length`.
    ParameterIndex length = no_parameter;
    std::uint8_t fixed_length = 0;
    std::uint8_t element_size = 1;
};

enum class Action : std::uint8_t { other, query, retain, release, build, command, launch };

/// All that is known of an entry point. It needs no destructor, since programs make calls from exit handlers.
struct EntryInfo {
    std::string_view name;
    int since = 0;
    std::size_t slot = 0; ///< Index in a driver's dispatch table.
    std::array<Parameter, most_arguments> all_parameters{};
    ParameterIndex parameter_count = 0;

    Entry acts_as = Entry::count; ///< A core call that has the same parameters and meaning, if any.
    Action action = Action::other;
    ObjectType makes = ObjectType::none; ///< What it returns.
    bool returns_status = false;
    bool returns_memory = false; ///< A pointer, to as many bytes as the argument `returned_size` says.
    bool may_fail = false;       ///< Programs make the call to find out whether it fails.
    bool always_blocks = false;
    bool flushes = false;
    bool follows_queue = false; ///< With no wait list it waits for all earlier commands, even out of order.

    bool hands_over = false; ///< To another interface, from which the host can learn that it has finished.

    ParameterIndex blocking = no_parameter;
    ParameterIndex wait_list = no_parameter;
    ParameterIndex event_out = no_parameter;
    ParameterIndex status_out = no_parameter;
    ParameterIndex host_memory = no_parameter;
    ParameterIndex returned_size = no_parameter;
    ParameterIndex query_name = no_parameter;
    ParameterIndex query_answer = no_parameter;
    ParameterIndex function_name = no_parameter; ///< Of the extension function that it looks up.
    /// For each ObjectType, the first parameter that is such a handle.
    std::array<ParameterIndex, 10> first_handle{};

    [[nodiscard]] constexpr std::span<const Parameter> parameters() const {
        return {all_parameters.data(), parameter_count};
    }
    [[nodiscard]] constexpr bool enqueues() const { return action == Action::command || action == Action::launch; }
    [[nodiscard]] constexpr bool makes_allocation() const { return returns_memory && !enqueues(); }
};

extern const std::array<EntryInfo, static_cast<std::size_t>(Entry::count)> entry_table;

inline const EntryInfo& info_of(Entry entry) { return entry_table[static_cast<std::size_t>(entry)]; }

std::optional<Entry> entry_named(std::string_view name);

/// The calls that a platform of this version does not have.
std::vector<std::string> calls_newer_than(int version);

} // namespace cldoctor
