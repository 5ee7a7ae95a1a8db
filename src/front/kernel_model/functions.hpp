#pragma once

// What the specification says of each built-in function, as far as it bears on results.

#include <string>

namespace cldoctor::kernel_model {

enum class FunctionKind {
    exact,      ///< Each lane of its result depends on that lane of the arguments, and has one right value.
    relational, ///< The same, but true is -1 in a vector and 1 in a scalar.
    inexact,    ///< Lane by lane, within some ulps or with no bound at all.
    geometric,
    moves_data, ///< vload, shuffle, as_type and the like.
    of_launch,  ///< The work-item functions that tell its size or its offset.
    of_item,
    of_group, ///< Its result or its effect depends on the size of work-groups.
    barrier,
    of_sub_group,
    group_sum, ///< A work-group's reduction or scan.
    atomic,
    image_read,
    image_write,
    harmless, ///< Fences, printf and queries of images.
    unknown,
};

FunctionKind kind_of_function(const std::string& name);

/// "sin" for native_sin, half_sin and sin.
std::string without_precision(const std::string& name);

/// "convert_int_sat" for convert_int4_sat.
std::string scalar_function(const std::string& name);

} // namespace cldoctor::kernel_model
