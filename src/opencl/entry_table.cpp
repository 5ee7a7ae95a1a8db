#include "opencl/entry_table.hpp"

#include <cstddef>

#include <boost/preprocessor/stringize.hpp>

#include "opencl/entry_description.hpp"
#include "opencl/version.hpp"

namespace cldoctor {
namespace {

#define CL_DESCRIBE(r, function, index, name)                                                                          \
    parameter_of_type<CL_PARAMETER_OF(function, index)>(BOOST_PP_STRINGIZE(name)),

#define CL_SLOT(function)                                                                                              \
    []<class Table>(Table*) -> std::size_t {                                                                           \
        if constexpr (requires { &Table::function; }) {                                                                \
            return offsetof(Table, function) / sizeof(void*);                                                          \
        }                                                                                                              \
        return 0;                                                                                                      \
    }(static_cast<cl_icd_dispatch*>(nullptr))

// The enumeration lets the facts name the parameters.
#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    consteval EntryInfo describe_##function() {                                                                        \
        enum : ParameterIndex { __VA_ARGS__ };                                                                         \
        using Types = Signature<decltype(&::function)>;                                                                \
        return EntryDescription::of<Types::Result, Types::LastParameter>(                                              \
                   #function, version_of(major, minor), CL_SLOT(function),                                             \
                   {CL_FOR_PARAMETERS(CL_DESCRIBE, function, __VA_ARGS__)})                                            \
            .facts.info;                                                                                               \
    }
#include "opencl/all_entry_points.def"
#undef CL_ENTRY
#undef CL_DESCRIBE
#undef CL_SLOT

consteval std::array<EntryInfo, static_cast<std::size_t>(Entry::count)> all_entries() {
    constexpr Parameter event = parameter_of_type<cl_event>("event");
    constexpr Parameter address = parameter_of_type<void*>("address");
    constexpr Parameter size = parameter_of_type<std::size_t>("size");
    constexpr Parameter status = parameter_of_type<cl_int>("status");
    constexpr Parameter counter = parameter_of_type<void*>("counter");
    const auto step = [](std::string_view name, std::initializer_list<Parameter> operands) {
        return EntryDescription::of<void, void>(name, 0, 0, operands).info;
    };
    return {
#define CL_ENTRY(function, ...) describe_##function(),
#include "opencl/all_entry_points.def"
#undef CL_ENTRY
        step("host_data", {address, size}),
        step("host_write", {address, size}),
        step("counting_callback", {counter, parameter_of_type<unsigned>("action"), event, event}),
        step("open_soon", {event}),
        step("pause", {}),
        step("on_threads", {}),
        step("cycle_begins", {parameter_of_type<unsigned>("cycles")}),
        step("expect_no_growth", {}),
        step("expect_error", {status}),
        step("expect_info", {parameter_of_type<unsigned>("at_least"), parameter_of_type<unsigned>("at_most"),
                             parameter_of_type<unsigned>("actual")}),
        step("expect_data", {address, size, parameter_of_type<void*>("expected")}),
        step("expect_pending", {event}),
        step("expect_completes", {event}),
        step("expect_unprompted", {event}),
        step("expect_distinct", {parameter_of_type<void*>("made"), parameter_of_type<void*>("retained")}),
        step("expect_called", {counter, status}),
        step("expect_calls", {counter, parameter_of_type<unsigned>("times")}),
        step("expect_status_read", {counter, status}),
        step("expect_unrecorded", {}),
    };
}

} // namespace

constexpr std::array<EntryInfo, static_cast<std::size_t>(Entry::count)> entry_table = all_entries();

std::string_view object_name(ObjectType type) {
    constexpr std::array names{"",        "platform", "device", "context", "queue",     "memory",
                               "sampler", "program",  "kernel", "event",   "allocation"};
    return names.at(static_cast<std::size_t>(type));
}

std::optional<Entry> entry_named(std::string_view name) {
    for (std::size_t index = 0; index < call_count; ++index) {
        if (entry_table[index].name == name) {
            return static_cast<Entry>(index);
        }
    }
    return std::nullopt;
}

std::vector<std::string> calls_newer_than(int version) {
    std::vector<std::string> names;
    for (int release = version + 1; release <= version_of(3, 0); ++release) {
        for (const EntryInfo& entry : std::span(entry_table).first(core_call_count)) {
            if (entry.since == release) {
                names.emplace_back(entry.name);
            }
        }
    }
    return names;
}

} // namespace cldoctor
