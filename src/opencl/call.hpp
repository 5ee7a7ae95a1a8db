#pragma once

// A call's arguments, by name or by what the table of entry points says of them:
//
//     if (const auto build = call.as<api::clBuildProgram>(); build && build->pfn_notify == nullptr) ...
//     for (void* event : call.wait_list()) ...

#include <algorithm>

#include "opencl/signature.hpp"

namespace cldoctor {

/// Any argument fits in a word, whatever the word size.
template <class T> std::uint64_t word_of(T value) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<std::uintptr_t>(value);
    } else {
        return static_cast<std::uint64_t>(value);
    }
}

template <class T> T from_word(std::uint64_t word) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<T>(static_cast<std::uintptr_t>(word));
    } else {
        return static_cast<T>(word);
    }
}

using ArgumentWords = std::array<std::uint64_t, most_arguments>;

/// For each entry point, a struct of its arguments.
namespace api {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define CL_FIELD(r, function, index, name) CL_PARAMETER_OF(function, index) name;
#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    struct function {                                                                                                  \
        static constexpr Entry entry = Entry::function;                                                                \
        CL_FOR_PARAMETERS(CL_FIELD, function, __VA_ARGS__)                                                             \
        template <class Visitor> void visit(Visitor visitor) { visitor(__VA_ARGS__); }                                 \
    };
#include "opencl/all_entry_points.def"
#undef CL_ENTRY
#undef CL_FIELD

} // namespace api

struct Call {
    Call(Entry called, const ArgumentWords& arguments)
        : entry(info_of(called).acts_as != Entry::count ? info_of(called).acts_as : called), info(info_of(called)),
          words(arguments) {}

    /// The one that was called.
    [[nodiscard]] Entry own_entry() const { return static_cast<Entry>(&info - entry_table.data()); }

    /// The arguments by name, if this is a call of that entry point.
    template <class Arguments> [[nodiscard]] std::optional<Arguments> as() const {
        if (entry != Arguments::entry) {
            return std::nullopt;
        }
        Arguments arguments{};
        arguments.visit([word = words.begin()]<class... Field>(Field&... fields) mutable {
            ((fields = from_word<Field>(*word++)), ...);
        });
        return arguments;
    }

    /// Gives the call other arguments.
    template <class Arguments> void replace(Arguments arguments) {
        arguments.visit([&](auto... fields) { words = {word_of(fields)...}; });
    }

    /// Replaces the first argument that is a handle of this type.
    template <class Handle> void set_handle(Handle handle) {
        words.at(info.first_handle[static_cast<std::size_t>(object_type_of<Handle>)]) = word_of(handle);
    }

    void set_wait_list(std::span<const cl_event> events) {
        words.at(info.wait_list) = word_of(events.data());
        words.at(info.all_parameters.at(info.wait_list).length) = events.size();
    }

    /// Zero if the entry point has no such parameter.
    template <class T> [[nodiscard]] T get(ParameterIndex index) const {
        return from_word<T>(index == no_parameter ? 0 : words[index]);
    }

    /// The first argument that is a handle of this type, or null.
    template <class Handle> [[nodiscard]] Handle handle() const {
        return get<Handle>(info.first_handle[static_cast<std::size_t>(object_type_of<Handle>)]);
    }

    /// The object that the call is made on, by which a loader finds the driver; null if it has none.
    [[nodiscard]] void* target() const {
        const Parameter& first = info.all_parameters.front();
        if (first.kind == Kind::handle) {
            return get<void*>(0);
        }
        return wait_list().empty() ? nullptr : wait_list().front();
    }

    /// How many elements a pointer argument points to; 0 if that is not known.
    [[nodiscard]] std::size_t length_of(ParameterIndex index) const {
        const Parameter& parameter = info.all_parameters[index];
        const auto length =
            parameter.length != no_parameter ? get<std::size_t>(parameter.length) : parameter.fixed_length;
        return parameter.kind == Kind::sizes ? std::min<std::size_t>(length, 3) : length;
    }

    /// The handles of an argument that is a list of them.
    [[nodiscard]] std::span<void* const> list_at(ParameterIndex index) const {
        auto* const* const list = get<void* const*>(index);
        return {list, list != nullptr ? length_of(index) : 0};
    }

    /// Calls `visit(parameter, handle)` for each handle that the call is given, alone or in a list.
    template <class Visit> void for_each_handle(Visit visit) const {
        for (ParameterIndex index = 0; index < info.parameter_count; ++index) {
            if (const Parameter& parameter = info.all_parameters[index]; parameter.kind == Kind::handle) {
                visit(parameter, get<void*>(index));
            } else if (parameter.kind == Kind::handles) {
                for (void* const listed : list_at(index)) {
                    visit(parameter, listed);
                }
            }
        }
    }

    [[nodiscard]] std::span<void* const> wait_list() const { return list_at(info.wait_list); }
    [[nodiscard]] bool blocks() const { return info.always_blocks || get<cl_bool>(info.blocking) != CL_FALSE; }

    /// The name that a query asks for; 0 for any other call.
    [[nodiscard]] cl_uint query_name() const { return get<cl_uint>(info.query_name); }

    /// Where a query that has succeeded put its answer; null if it was asked only for the size.
    template <class T> [[nodiscard]] T* answer() const {
        return status == CL_SUCCESS ? get<T*>(info.query_answer) : nullptr;
    }

    /// The event that an enqueue which has succeeded gave, or null.
    [[nodiscard]] cl_event event() const {
        const auto* const place = get<cl_event*>(info.event_out);
        return place != nullptr && status == CL_SUCCESS ? *place : nullptr;
    }

    /// The event that it gave, or else what it returned.
    [[nodiscard]] void* made() const { return event() != nullptr ? event() : result; }

    /// Makes the call, and sets `status` and `result`.
    template <class Result, class... Arguments> void make(Result(CL_API_CALL* function)(Arguments...)) {
        const auto invoke = [&]<std::size_t... index>(std::index_sequence<index...>) {
            return function(from_word<Arguments>(
                index == info.status_out && std::is_pointer_v<Result> ? word_of(&status) : words[index])...);
        };
        if constexpr (std::is_void_v<Result>) {
            invoke(std::index_sequence_for<Arguments...>{});
        } else if constexpr (std::is_pointer_v<Result>) {
            result = invoke(std::index_sequence_for<Arguments...>{});
        } else {
            status = invoke(std::index_sequence_for<Arguments...>{});
        }
    }

    /// Gives the caller the status, and returns what its call is to return as a word.
    [[nodiscard]] std::uint64_t conclude() const {
        if (auto* const place = get<cl_int*>(info.status_out)) {
            *place = status;
        }
        return info.returns_status ? word_of(status) : word_of(result);
    }

    Entry entry; ///< The core call that it acts as, or else its own.
    const EntryInfo& info;
    ArgumentWords words;
    cl_int status = CL_SUCCESS;
    void* result = nullptr; ///< What it returned, unless that is a status.
};

/// Calls a function, whose type only it knows, with a call's arguments.
using Invoker = void (*)(Call& call, void* function);

template <class Function> void invoke_as(Call& call, void* function) {
    call.make(reinterpret_cast<Function>(function));
}

} // namespace cldoctor

/// The body of a function that has an entry point's parameters. It hands the call to `pass`, which takes the Entry, the
/// ArgumentWords and an Invoker, and returns Call::conclude().
#define CL_PASS_TO(pass, function, ...)                                                                                \
    return cldoctor::from_word<CL_RESULT_OF(function)>(pass(cldoctor::Entry::function,                                 \
                                                            {CL_FOR_PARAMETERS(CL_WORD, function, __VA_ARGS__)},       \
                                                            cldoctor::invoke_as<decltype(&::function)>))
#define CL_WORD(r, function, index, name) cldoctor::word_of(name),
