#pragma once

// The values for which the specification leaves an operation's result open.

#include "front/kernel_model/model.hpp"
#include "front/launches/call.hpp"

namespace cldoctor::kernel_model {

enum class Hazard {
    // Sound kernels meet these.
    denormal,
    open_value, ///< The bits of a NaN, the sign of the lesser of two zeros, and the like.
    // These are undefined, or up to the implementation.
    signed_overflow,
    division,
    conversion,
    argument_range,
    image_range,
};

using Hazards = std::set<Hazard>;

/// Those that this operation may meet.
Hazards hazards_of(const Operation& operation);

/// Whether its result may be off by some ulps.
bool is_inexact(const Operation& operation);

/// Whether it computes each lane of its result from that lane of its operands.
bool is_lanewise(const Operation& operation);

/// Whether a function can take its place.
bool can_replace(const Operation& operation);

/// One for each result that it gives, if all are numbers.
std::vector<compiler::Signature> signatures_of(const Operation& operation);

} // namespace cldoctor::kernel_model
