#pragma once

#include "front/kernel_model/model.hpp"

namespace cldoctor::verify {

/// What the experiments need to know of a kernel. Without a model it comes from the source's tokens, and errs towards
/// "yes". Nothing is known of a binary, so nothing can be tried on it.
struct Traits {
    Strings names; ///< The built-in functions that it calls or, without a model, every name in its source.
    bool has_reals = false;
    bool may_contract = false; ///< A product and a sum may be rounded once or twice.
    bool has_atomics = false;
    bool uses_groups = false;
    bool uses_launch_size = false; ///< So fewer work-items are not simply a part of it.
};

/// `model` may be null.
Traits traits_of(const Launch& launch, const kernel_model::Model* model);

/// The sources and the headers, one after the other.
std::string all_text_of(const Launch& launch);

} // namespace cldoctor::verify
