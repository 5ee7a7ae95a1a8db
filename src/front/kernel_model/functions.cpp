#include "front/kernel_model/functions.hpp"

#include "text/pattern.hpp"

namespace cldoctor::kernel_model {

FunctionKind kind_of_function(const std::string& name) {
    using enum FunctionKind;
    static const std::vector<std::pair<Pattern, FunctionKind>> table{
        {Pattern("abs(_diff)?|(add|sub|mad)_sat|r?hadd|clamp|c[lt]z|popcount|m(ul|ad)(_hi|24)|f?m(in|ax)|m(in|ax)mag|"
                 "rotate|upsample|ceil|floor|rint|round|trunc|copysign|fabs|fdim|fma|fmod|fract|frexp|ldexp|i?logb|"
                 "modf|nan|nextafter|remainder|remquo|sign|step|(bit)?select|convert_\\w+"),
         exact},
        {Pattern("is(equal|notequal|greater(equal)?|less(equal|greater)?|finite|inf|nan|normal|(un)?ordered)|signbit"),
         relational},
        {Pattern("a?(sin|cos|tan)(h|pi)?|atan2(pi)?|sincos|cbrt|erfc?|exp(2|10|m1)?|hypot|log(2|10|1p)?|pow[nr]?|rootn|"
                 "r?sqrt|tgamma|lgamma(_r)?|degrees|radians|mix|smoothstep|mad|"
                 "(half|native)_(sin|cos|tan|divide|recip|exp(2|10)?|log(2|10)?|powr|r?sqrt)"),
         inexact},
        {Pattern("cross|dot|(fast_)?(distance|length|normalize)"), geometric},
        {Pattern("v(load|store)\\w*|shuffle2?|as_\\w+|any|all"), moves_data},
        {Pattern("get_global_(size|offset|linear_id)"), of_launch},
        {Pattern("get_global_id|get_work_dim"), of_item},
        {Pattern("get_(enqueued_)?local_(size|id|linear_id)|get_group_id|get_num_groups|async_work_group\\w+|"
                 "wait_group_events|work_group_(all|any|broadcast)"),
         of_group},
        {Pattern("(work_group_)?barrier"), barrier},
        {Pattern("get_(max_)?sub_group_size|get_(enqueued_)?num_sub_groups|get_sub_group_(local_)?id|"
                 "sub_group_(barrier|all|any|broadcast|(reduce|scan_inclusive|scan_exclusive)_(add|min|max))"),
         of_sub_group},
        {Pattern("work_group_(reduce|scan)\\w+"), group_sum},
        {Pattern("atom(ic)?_\\w+"), atomic},
        {Pattern("read_image(f|h|i|ui)"), image_read},
        {Pattern("write_image(f|h|i|ui)"), image_write},
        {Pattern("(read_|write_)?mem_fence|printf|prefetch|get_image_\\w+|get_fence|(__)?to_(global|local|private)|"
                 "__builtin_(expect|astype|inff?|nanf?|huge_valf?)"),
         harmless}};
    for (const auto& [pattern, kind] : table) {
        if (pattern.matches(name)) {
            return kind;
        }
    }
    return unknown;
}

std::string without_precision(const std::string& name) {
    const bool has_prefix = name.starts_with("native_") || name.starts_with("half_") || name.starts_with("fast_");
    return has_prefix ? name.substr(name.find('_') + 1) : name;
}

std::string scalar_function(const std::string& name) {
    std::string scalar = name;
    std::erase_if(scalar, [&](char byte) { return name.starts_with("convert_") && byte >= '0' && byte <= '9'; });
    return scalar;
}

} // namespace cldoctor::kernel_model
