#include "references.hpp"

#include <cmath>

#include "text/pattern.hpp"

namespace cldoctor::compiler {
namespace {

/// Only what holds in every launch: the answers for a dimension that none has, and that sub-groups fit in a work-group.
std::optional<Use> launch_use(const DeviceClaims& claims, const Signature& signature) {
    static const Pattern of_axis("get_(global_(size|id|offset)|local_(size|id)|num_groups|group_id)");
    static const Pattern of_sub_groups("get_(max_)?sub_group_size|get_(enqueued_)?num_sub_groups");
    const std::string& name = signature.name;
    const Scalar type = signature.result.type;
    if (of_axis.matches(name)) {
        const std::uint64_t answer = name.ends_with("_size") || name == "get_num_groups" ? 1 : 0;
        return lanewise(name + " past the third dimension", call_of(name, 1), {{Scalar::u32}}, {type},
                        [=](const Values& in) {
                            return in[0].bits < 3 ? Allowed{} : exactly({type, answer});
                        });
    }
    if (of_sub_groups.matches(name)) {
        return Use{name, name + "()", {}, {type}, [type, most = claims.largest_group](const std::vector<Values>&) {
                       return std::vector{between({type, 1}, {type, most})};
                   }};
    }
    return std::nullopt;
}

/// A probe moves these functions' arguments to between 1/64 and 64, but their references hold much further out.
bool wants_moderate_arguments(const Use& use) {
    const auto* const tame = use.tame.target<void (*)(Values&)>();
    return tame != nullptr && *tame == moderate;
}

bool is_signalling(Value value) {
    return std::isnan(value.real()) && (value.bits >> (value.type == Scalar::f32 ? 22 : 51) & 1) == 0;
}

} // namespace

References::References(const DeviceClaims& claims) : claims_(claims) {
    for (const auto table : {integer_uses, conversion_uses, relational_uses, common_uses, geometric_uses, maths_uses}) {
        for (Use& use : table(claims)) {
            std::string name = use.name == "x / y" ? "/" : use.name;
            uses_.emplace(std::move(name), std::move(use));
        }
    }
}

std::optional<Use> References::use_for(const Signature& signature, bool exact_division) const {
    const bool converts = signature.name.starts_with("convert_");
    std::string name = signature.name;
    std::erase_if(name, [&](char byte) { return converts && std::isdigit(static_cast<unsigned char>(byte)) != 0; });
    const Use* found = nullptr;
    for (auto [entry, end] = uses_.equal_range(name); entry != end; ++entry) {
        const Use& use = entry->second;
        const auto fits = [&](const Operand& operand, const Number& number) {
            return operand.type == number.type && (use.lane || operand.width == number.width);
        };
        // Truth values differ between scalars and vectors.
        if (std::ranges::equal(use.parameters, signature.parameters, fits) && fits(use.result, signature.result) &&
            use.code.starts_with('(') == signature.is_second_result &&
            (found == nullptr || (use.result.width > 1) == (signature.result.width > 1))) {
            found = &use;
        }
    }
    if (found == nullptr || !found->lane) {
        return found != nullptr ? *found : launch_use(claims_, signature);
    }
    std::vector<Operand> parameters;
    parameters.reserve(signature.parameters.size());
    for (const Number& number : signature.parameters) {
        parameters.push_back({number.type, number.width});
    }
    LaneReference lane = found->lane;
    if (exact_division && (name == "/" || name == "sqrt")) {
        lane = [claims = claims_](const Values& in) {
            return within_ulps(claims, in[0].type,
                               in.size() > 1 ? in[0].real() / in[1].real() : std::sqrt(in[0].real()), 0.5);
        };
    }
    Use use = lanewise(found->name, converts ? call_of(signature.name, 1) : found->code, parameters,
                       {signature.result.type, signature.result.width}, lane, found->tame);
    use.declarations = further_results(use.code, parameters.front().type, use.result.width);
    return use;
}

Uses References::uses_named(const Strings& names) const {
    Uses named;
    for (const auto& [name, use] : uses_) {
        if (includes(names, name) && use.parameters.front().width == 1) {
            named.push_back(use);
        }
    }
    return named;
}

std::optional<std::vector<Allowed>> References::allowed_for(const Use& use,
                                                            const std::vector<Values>& arguments) const {
    const bool is_moderate = wants_moderate_arguments(use);
    const auto is_covered = [&](const Value& value) {
        if (!is_real(value.type)) {
            return true;
        }
        const Real size = std::fabs(value.real());
        return is_moderate
                   ? (size > 0x1p-15L && size < 0x1p15L) || (size == 0 && !use.lane && !contains(use.name, "normalize"))
                   : !is_signalling(value) && (claims_.infinities || std::isfinite(size)) &&
                         !(claims_.flushes(value.type) && size != 0 && size < smallest_normal(value.type));
    };
    std::vector<Allowed> allowed;
    if (!use.lane) {
        const auto all_covered = [&](const Values& argument) { return std::ranges::all_of(argument, is_covered); };
        return std::ranges::all_of(arguments, all_covered) ? std::optional(use.reference(arguments)) : std::nullopt;
    }
    bool covers_any = false;
    for (std::size_t lane = 0; lane < use.result.width; ++lane) {
        Values of_lane;
        std::ranges::for_each(arguments, [&](const Values& each) { of_lane.push_back(each[lane % each.size()]); });
        Values tamed = of_lane;
        if (use.tame && !is_moderate) {
            use.tame(tamed);
        }
        const bool covers = std::ranges::all_of(of_lane, is_covered) &&
                            std::ranges::equal(of_lane, tamed, {}, &Value::bits, &Value::bits);
        allowed.push_back(covers ? use.lane(of_lane) : Allowed{});
        covers_any = covers_any || covers;
    }
    return covers_any ? std::optional(allowed) : std::nullopt;
}

Values corrected(Values result, const std::vector<Allowed>& allowed) {
    for (std::size_t lane = 0; lane < result.size(); ++lane) {
        const Scalar type = result[lane].type;
        const bool is_zero = is_real(type) && result[lane].real() == 0;
        if (!allowed[lane].holds(result[lane]) &&
            !(is_zero && allowed[lane].holds(Value::of(type, -result[lane].real())))) {
            result[lane].bits = allowed[lane].ranges[0].least;
        }
    }
    return result;
}

} // namespace cldoctor::compiler
