#include <algorithm>

#include "uses.hpp"

namespace cldoctor::compiler {

// The functions that programs use most, and those that drivers are reported to get wrong. They share one kernel.
COMPILER_PROBE("builtin.sample", Tier::standard, "A sample of the most used built-in functions gives the right values",
               "Built-in Functions", "kernels that call these functions") {
    const Strings chosen = split("rotate mul_hi clz popcount add_sat abs_diff mad24 min clamp select bitselect isnan "
                                 "convert_uchar_sat_rte convert_int convert_float dot sqrt exp log sin floor fmax",
                                 " ");
    Uses sample;
    for (const auto table : {integer_uses, conversion_uses, relational_uses, common_uses, geometric_uses, maths_uses}) {
        for (Use& use : table(claims)) {
            const auto [type, width, is_array] = use.parameters.front();
            const bool is_usual = use.name == "convert_float" ? type == Scalar::i32
                                  : table == integer_uses     ? type == Scalar::u32
                                                              : type == Scalar::f32;
            if (is_usual && width == (use.name == "dot" ? 4 : 1) && includes(chosen, use.name)) {
                sample.push_back(std::move(use));
            }
        }
    }
    return tests_of(claims, sample, sample.size());
}

} // namespace cldoctor::compiler
