#pragma once

// Takes the OpenCL headers' own declarations apart, so that the table of entry points repeats no type.

#include <tuple>

#include <CL/cl_icd.h>
#include <boost/preprocessor/punctuation/comma_if.hpp>
#include <boost/preprocessor/seq/for_each_i.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include "opencl/entry_table.hpp"

// Their own header needs that of VA-API.
extern "C" {
cl_mem CL_API_CALL clCreateFromVA_APIMediaSurfaceINTEL(cl_context, cl_mem_flags, const void*, cl_uint, cl_int*);
cl_int CL_API_CALL clEnqueueAcquireVA_APIMediaSurfacesINTEL(cl_command_queue, cl_uint, const cl_mem*, cl_uint,
                                                            const cl_event*, cl_event*);
cl_int CL_API_CALL clEnqueueReleaseVA_APIMediaSurfacesINTEL(cl_command_queue, cl_uint, const cl_mem*, cl_uint,
                                                            const cl_event*, cl_event*);
}

namespace cldoctor {

template <class Function> struct Signature;

template <class Returned, class... Parameters> struct Signature<Returned(CL_API_CALL*)(Parameters...)> {
    using Result = Returned;
    template <std::size_t index> using Parameter = std::tuple_element_t<index, std::tuple<Parameters...>>;
    using LastParameter = Parameter<sizeof...(Parameters) - 1>;
};

template <class T> constexpr ObjectType object_type_of = ObjectType::none;
template <> inline constexpr ObjectType object_type_of<cl_platform_id> = ObjectType::platform;
template <> inline constexpr ObjectType object_type_of<cl_device_id> = ObjectType::device;
template <> inline constexpr ObjectType object_type_of<cl_context> = ObjectType::context;
template <> inline constexpr ObjectType object_type_of<cl_command_queue> = ObjectType::queue;
template <> inline constexpr ObjectType object_type_of<cl_mem> = ObjectType::memory;
template <> inline constexpr ObjectType object_type_of<cl_sampler> = ObjectType::sampler;
template <> inline constexpr ObjectType object_type_of<cl_program> = ObjectType::program;
template <> inline constexpr ObjectType object_type_of<cl_kernel> = ObjectType::kernel;
template <> inline constexpr ObjectType object_type_of<cl_event> = ObjectType::event;

} // namespace cldoctor

#define CL_RESULT_OF(function) cldoctor::Signature<decltype(&::function)>::Result
#define CL_PARAMETER_OF(function, index) cldoctor::Signature<decltype(&::function)>::Parameter<index>

/// Expands `each(r, function, index, name)` for every parameter name.
#define CL_FOR_PARAMETERS(each, function, ...)                                                                         \
    BOOST_PP_SEQ_FOR_EACH_I(each, function, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))

/// For CL_FOR_PARAMETERS: gives a parameter list.
#define CL_DECLARE(r, function, index, name) BOOST_PP_COMMA_IF(index) CL_PARAMETER_OF(function, index) name
