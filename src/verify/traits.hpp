#pragma once

#include "protocol/launch.hpp"

namespace cldoctor::verify {

/// What in a kernel lets two right drivers give different results.
struct Traits {
    Strings functions;       ///< Those that it calls or, if that is not known, every word in its source.
    bool has_reals = false;  ///< It computes with floating-point values.
    bool contracts = false;  ///< A product and a sum may be rounded once or twice.
    bool divides = false;    ///< In floating point; a square root counts too.
    bool is_relaxed = false; ///< By its build options.
    Strings inexact;         ///< Functions that may be off by a few ulps.
    Strings unbounded;       ///< Functions whose results are up to the device.
    Strings partly_defined;  ///< Functions whose results are up to the device for some arguments.
    bool has_atomics = false;
    bool uses_groups = false;
    bool uses_launch_size = false; ///< So fewer work-items are not simply a part of it.

    [[nodiscard]] bool rounds() const {
        return contracts || divides || (has_reals && is_relaxed) || !inexact.empty() || !unbounded.empty();
    }
};

/// `executed` are the instructions that Oclgrind counted. With none, the source has to do.
Traits traits_of(const Launch& launch, const Strings& executed);

/// The sources and the headers, one after the other.
std::string all_text_of(const Launch& launch);

/// The preprocessor's conditions that ask which device or driver this is.
Strings device_conditions(const Launch& launch);

/// Whether the source may call this work-item function with a dimension of 3 or more.
bool may_ask_past_third_dimension(const Launch& launch, const std::string& function);

} // namespace cldoctor::verify
