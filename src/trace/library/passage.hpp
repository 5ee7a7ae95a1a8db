#pragma once

#include "cl/seam.hpp"
#include "cl/signature.hpp"
#include "trace/library/tracer.hpp"

namespace cldoctor::trace {

/// The layer and the stand-in are one library, so that a loader under the stand-in cannot make it trace twice.
extern bool is_stand_in;

/// Carries one call through the tracer to the function that comes next.
template <class Result, class... Arguments>
Result pass(Entry entry, Result(CL_API_CALL* function)(Arguments...), std::type_identity_t<Arguments>... arguments) {
    Tracer* const tracer = Tracer::current();
    if (tracer == nullptr) {
        return function(arguments...);
    }
    constexpr std::size_t last = sizeof...(Arguments) - 1;
    constexpr bool has_status = std::is_same_v<std::tuple_element_t<last, std::tuple<Arguments...>>, cl_int*>;
    Call call{entry, shape_of(entry), {seam::word_of(arguments)...}};
    tracer->before(call, sizeof...(Arguments));
    [[maybe_unused]] cl_int* const callers_status = has_status ? call.as<cl_int*>(last) : nullptr;
    if constexpr (has_status) {
        call.words[last] = seam::word_of(&call.status);
    }
    const auto pass_on = [&]<std::size_t... index>(std::index_sequence<index...>) {
        return function(call.as<Arguments>(index)...);
    };
    if (!call.answered) {
        if constexpr (std::is_void_v<Result>) {
            pass_on(std::index_sequence_for<Arguments...>{});
        } else if constexpr (std::is_pointer_v<Result>) {
            call.result = pass_on(std::index_sequence_for<Arguments...>{});
        } else {
            call.status = pass_on(std::index_sequence_for<Arguments...>{});
        }
    }
    tracer->after(call);
    if constexpr (std::is_pointer_v<Result>) {
        if (callers_status != nullptr) {
            *callers_status = call.status;
        }
        return static_cast<Result>(call.result);
    } else if constexpr (!std::is_void_v<Result>) {
        return call.status;
    }
}

/// The dispatch table's function for an entry point, with the type that the headers declare for it.
#define CL_NEXT(function) reinterpret_cast<decltype(&::function)>(cldoctor::trace::next.function)

} // namespace cldoctor::trace
