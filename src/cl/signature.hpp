#pragma once

// Takes the OpenCL headers' own declarations apart, so that the table of entry points repeats no type.

#include <tuple>

#include <CL/cl_icd.h>
#include <boost/preprocessor/punctuation/comma_if.hpp>
#include <boost/preprocessor/seq/for_each_i.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

namespace cldoctor {

template <class Function> struct Signature;

template <class Returned, class... Parameters> struct Signature<Returned(CL_API_CALL*)(Parameters...)> {
    using Result = Returned;
    template <std::size_t index> using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;
};

} // namespace cldoctor

#define CL_RESULT_OF(function) cldoctor::Signature<decltype(&::function)>::Result
#define CL_PARAMETER_OF(function, index) cldoctor::Signature<decltype(&::function)>::Parameter<index>

/// Expands `each(r, function, index, name)` for every parameter name.
#define CL_FOR_PARAMETERS(each, function, ...)                                                                         \
    BOOST_PP_SEQ_FOR_EACH_I(each, function, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

/// For CL_FOR_PARAMETERS: gives a parameter list.
#define CL_DECLARE(r, function, index, name) BOOST_PP_COMMA_IF(index) CL_PARAMETER_OF(function, index) name
