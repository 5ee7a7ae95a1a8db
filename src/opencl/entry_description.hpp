#pragma once

// The words in which entry_points.def states an entry point's facts.

#include "opencl/signature.hpp"

namespace cldoctor {

/// What a parameter's C type says of it.
template <class T> constexpr Parameter parameter_of_type(std::string_view name) {
    using Pointee = std::remove_pointer_t<T>;
    constexpr ObjectType listed = object_type_of<std::remove_const_t<Pointee>>;
    if constexpr (object_type_of<T> != ObjectType::none) {
        return {name, Kind::handle, object_type_of<T>};
    } else if constexpr (!std::is_pointer_v<T>) {
        return {name, std::is_signed_v<T> ? Kind::status : Kind::number};
    } else if constexpr (std::is_same_v<T, cl_event*>) {
        return {name, Kind::event_out, listed};
    } else if constexpr (std::is_same_v<T, const char*>) {
        return {name, Kind::text};
    } else if constexpr (std::is_same_v<T, const cl_image_format*>) {
        return {name, Kind::image_format};
    } else if constexpr (std::is_same_v<T, const cl_image_desc*>) {
        return {name, Kind::image_description};
    } else if constexpr (std::is_function_v<Pointee>) {
        return {name, Kind::callback};
    } else if constexpr (std::is_const_v<Pointee>) {
        return {name, listed != ObjectType::none ? Kind::handles : Kind::opaque, listed};
    } else if constexpr (std::is_void_v<Pointee> || std::is_same_v<T, cl_GLsync> ||
                         (std::is_pointer_v<Pointee> && listed == ObjectType::none)) {
        return {name, Kind::opaque};
    } else {
        return {
            .name = name, .kind = Kind::output, .object = listed, .fixed_length = 1, .element_size = sizeof(Pointee)};
    }
}

class EntryDescription {
    template <class T> constexpr EntryDescription& set(T& field, T value) {
        field = value;
        return *this;
    }

public:
    using Index = ParameterIndex;

    /// A list of handles follows its count, a list of events is a wait list, and a call that returns a pointer puts its
    /// status in a last parameter of the type cl_int*.
    template <class Result, class Last>
    static constexpr EntryDescription of(std::string_view name, int since, std::size_t slot,
                                         std::initializer_list<Parameter> parameters) {
        EntryDescription made;
        made.info = {.name = name,
                     .since = since,
                     .slot = slot,
                     .makes = object_type_of<Result>,
                     .returns_status = std::is_same_v<Result, cl_int>};
        made.info.first_handle.fill(no_parameter);
        for (const Parameter& parameter : parameters) {
            made.add(parameter);
        }
        if (std::is_pointer_v<Result> && std::is_same_v<Last, cl_int*>) {
            made.info.status_out = static_cast<Index>(parameters.size() - 1);
            made.points_to(made.info.status_out, Kind::status_out);
        }
        return made;
    }

    // What the call does.

    constexpr EntryDescription& plain() { return *this; }
    constexpr EntryDescription& retains() { return set(info.action, Action::retain); }
    constexpr EntryDescription& releases() { return set(info.action, Action::release); }
    constexpr EntryDescription& builds() { return set(info.action, Action::build); }
    constexpr EntryDescription& command() { return set(info.action, Action::command); }
    constexpr EntryDescription& launches() { return set(info.action, Action::launch); }
    constexpr EntryDescription& hands_over() { return command().set(info.hands_over, true); }
    constexpr EntryDescription& acts_as(Entry core) { return set(info.acts_as, core); }
    constexpr EntryDescription& may_fail() { return set(info.may_fail, true); }
    constexpr EntryDescription& query() { return may_fail().set(info.action, Action::query); }
    constexpr EntryDescription& looks_up(Index name) { return query().set(info.function_name, name); }

    /// The size of the answer is the parameter before it.
    constexpr EntryDescription& query(Index name, Index answer) {
        info.query_name = name;
        info.query_answer = answer;
        return query().property(name).fills(answer, static_cast<Index>(answer - 1));
    }

    // What it makes, beside a handle that it returns.

    constexpr EntryDescription& allocates(Index size) {
        return set(info.returns_memory, true).set(info.returned_size, size);
    }
    constexpr EntryDescription& maps(Index memory, Index size = no_parameter) { return reads(memory).allocates(size); }

    // What it waits for.

    constexpr EntryDescription& flushes() { return set(info.flushes, true); }
    constexpr EntryDescription& blocks() { return set(info.always_blocks, true); }
    constexpr EntryDescription& blocks_if(Index flag) { return set(info.blocking, flag); }
    constexpr EntryDescription& follows_queue() { return set(info.follows_queue, true); }

    // What it reads and writes. `writes` is also for a command that only may write.

    constexpr EntryDescription& reads(Index memory) { return set(at(memory).access, Access::read); }
    constexpr EntryDescription& writes(Index memory) { return set(at(memory).access, Access::write); }
    constexpr EntryDescription& reads_host(Index pointer, Index size = no_parameter) {
        return points_to(pointer, Kind::host_memory, size).reads(pointer).set(info.host_memory, pointer);
    }
    constexpr EntryDescription& writes_host(Index pointer, Index size = no_parameter) {
        return reads_host(pointer, size).writes(pointer);
    }

    // What an argument is, where its type does not say.

    constexpr EntryDescription& flags(Index value) { return set(at(value).kind, Kind::flags); }
    constexpr EntryDescription& property(Index name) { return set(at(name).kind, Kind::property); }
    constexpr EntryDescription& fills(Index list, Index count) { return points_to(list, Kind::output, count); }
    constexpr EntryDescription& bytes(Index data, Index size) { return points_to(data, Kind::bytes, size); }
    constexpr EntryDescription& colour(Index data) { return points_to(data, Kind::bytes, no_parameter, 16); }
    constexpr EntryDescription& texts(Index list, Index count) { return points_to(list, Kind::texts, count); }
    constexpr EntryDescription& size_list(Index list, Index count) { return points_to(list, Kind::size_list, count); }
    constexpr EntryDescription& region(Index pair) { return points_to(pair, Kind::size_list, no_parameter, 2); }
    constexpr EntryDescription& svm(Index start, Index size = no_parameter) {
        return points_to(start, Kind::svm, size);
    }
    constexpr EntryDescription& svm_list(Index list, Index count) { return points_to(list, Kind::svm_list, count); }
    constexpr EntryDescription& property_list(Index list) { return points_to(list, Kind::property_list); }
    constexpr EntryDescription& context_properties(Index list) { return points_to(list, Kind::context_properties); }
    constexpr EntryDescription& kernel_argument(Index value, Index size) {
        return points_to(value, Kind::kernel_argument, size);
    }
    template <class... Indices> constexpr EntryDescription& extents(Indices... lists) {
        (points_to(lists, Kind::sizes, no_parameter, 3), ...);
        return *this;
    }
    template <class... Indices> constexpr EntryDescription& work_sizes(Index dimensions, Indices... lists) {
        (points_to(lists, Kind::sizes, dimensions), ...);
        return *this;
    }

    EntryInfo info;

private:
    constexpr Parameter& at(Index index) { return info.all_parameters.at(index); }

    constexpr EntryDescription& points_to(Index pointer, Kind kind, Index length = no_parameter,
                                          std::uint8_t fixed_length = 0) {
        return set(at(pointer).kind, kind).set(at(pointer).length, length).set(at(pointer).fixed_length, fixed_length);
    }

    constexpr void add(const Parameter& parameter) {
        const Index index = info.parameter_count++;
        at(index) = parameter;
        Index& first = info.first_handle.at(static_cast<std::size_t>(parameter.object));
        if (parameter.kind == Kind::handle && first == no_parameter) {
            first = index;
        } else if (parameter.kind == Kind::event_out) {
            info.event_out = index;
        } else if (parameter.kind == Kind::handles) {
            at(index).length = static_cast<Index>(index - 1);
            info.wait_list = parameter.object == ObjectType::event ? index : info.wait_list;
        }
    }
};

} // namespace cldoctor
