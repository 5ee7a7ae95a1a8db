#include "cl/entry_table.hpp"

#include <cstddef>

#include <boost/preprocessor/stringize.hpp>

#include "cl/signature.hpp"
#include "cl/version.hpp"

namespace cldoctor {
namespace {

template <class T> constexpr std::string_view object_name{};
template <> constexpr std::string_view object_name<cl_platform_id> = "platform";
template <> constexpr std::string_view object_name<cl_device_id> = "device";
template <> constexpr std::string_view object_name<cl_context> = "context";
template <> constexpr std::string_view object_name<cl_command_queue> = "queue";
template <> constexpr std::string_view object_name<cl_mem> = "memory";
template <> constexpr std::string_view object_name<cl_sampler> = "sampler";
template <> constexpr std::string_view object_name<cl_program> = "program";
template <> constexpr std::string_view object_name<cl_kernel> = "kernel";
template <> constexpr std::string_view object_name<cl_event> = "event";

template <class T> constexpr Parameter parameter(std::string_view name) {
    using Pointee = std::remove_pointer_t<T>;
    constexpr std::string_view listed = object_name<std::remove_const_t<Pointee>>;
    if (!object_name<T>.empty()) {
        return {name, Kind::handle, object_name<T>};
    }
    if (std::is_const_v<Pointee> && !listed.empty()) {
        return {name, Kind::handles, listed};
    }
    if (std::is_same_v<T, cl_event*>) {
        return {name, Kind::event_out, listed};
    }
    if (std::is_same_v<T, const char*>) {
        return {name, Kind::text, {}};
    }
    if (std::is_pointer_v<T>) {
        const bool extent =
            name.ends_with("origin") || name == "region" || name.find("_work_") != std::string_view::npos;
        return {name, extent ? Kind::sizes : Kind::pointer, {}};
    }
    if (name == "param_name") {
        return {name, Kind::property, {}};
    }
    if (name.ends_with("flags") || name == "properties" || name == "device_type") {
        return {name, Kind::flags, {}};
    }
    return {name, std::is_signed_v<T> ? Kind::status : Kind::number, {}};
}

EntryInfo step(std::string_view name, std::vector<Parameter> parameters) {
    return {name, 0, 0, std::move(parameters), {}};
}

const std::vector<EntryInfo>& entry_table() {
    constexpr Parameter event = parameter<cl_event>("event");
    constexpr Parameter address = parameter<void*>("address");
    constexpr Parameter size = parameter<std::size_t>("size");
    constexpr Parameter status = parameter<cl_int>("status");
    constexpr Parameter counter = parameter<void*>("counter");
    static const std::vector<EntryInfo> table{
#define CL_DESCRIBE(r, function, index, name) parameter<CL_PARAMETER_OF(function, index)>(BOOST_PP_STRINGIZE(name)),
#define CL_ENTRY(function, major, minor, ...)                                                                          \
    {#function,                                                                                                        \
     version_of(major, minor),                                                                                         \
     offsetof(cl_icd_dispatch, function) / sizeof(void*),                                                              \
     {CL_FOR_PARAMETERS(CL_DESCRIBE, function, __VA_ARGS__)},                                                          \
     object_name<CL_RESULT_OF(function)>},
#include "cl/entry_points.def"
#undef CL_ENTRY
#undef CL_DESCRIBE
        step("host_data", {address, size}),
        step("host_write", {address, size}),
        step("counting_callback", {counter, parameter<unsigned>("action"), event, event}),
        step("open_soon", {event}),
        step("pause", {}),
        step("on_threads", {}),
        step("cycle_begins", {parameter<unsigned>("cycles")}),
        step("expect_no_growth", {}),
        step("expect_error", {status}),
        step("expect_info",
             {parameter<unsigned>("at_least"), parameter<unsigned>("at_most"), parameter<unsigned>("actual")}),
        step("expect_data", {address, size, parameter<void*>("expected")}),
        step("expect_pending", {event}),
        step("expect_completes", {event}),
        step("expect_unprompted", {event}),
        step("expect_distinct", {parameter<void*>("made"), parameter<void*>("retained")}),
        step("expect_called", {counter, status}),
        step("expect_calls", {counter, parameter<unsigned>("times")}),
        step("expect_status_read", {counter, status}),
        step("expect_unrecorded", {}),
    };
    return table;
}

} // namespace

const EntryInfo& info_of(Entry entry) { return entry_table().at(static_cast<std::size_t>(entry)); }

std::optional<Entry> entry_named(std::string_view name) {
    for (std::size_t index = 0; index < call_count; ++index) {
        if (entry_table()[index].name == name) {
            return static_cast<Entry>(index);
        }
    }
    return std::nullopt;
}

std::vector<std::string> calls_newer_than(int version) {
    std::vector<std::string> names;
    for (int release = version + 1; release <= version_of(3, 0); ++release) {
        for (const EntryInfo& entry : entry_table()) {
            if (entry.since == release) {
                names.emplace_back(entry.name);
            }
        }
    }
    return names;
}

} // namespace cldoctor
