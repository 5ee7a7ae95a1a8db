// Differences that the specification allows.

#include <fmt/core.h>

#include "verify/hearing.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {

Ruling Hearing::lawful(const std::string& cause) const {
    return conclude({.outcome = differs_lawfully,
                     .reason = fmt::format("{} of {} differ, by at most {:.2g} of the largest. The specification "
                                           "allows that, since {}.",
                                           place_->count, counted(place_->total, "value"), place_->largest, cause)});
}

std::string Hearing::lawful_cause(const Answers& rivals) const {
    const Traits& traits = seen_.traits;
    if (!traits.unbounded.empty() && (traits.has_reals || contains(join(traits.unbounded, " "), "sub_group"))) {
        return fmt::format("the result of {} is up to the device", listed(traits.unbounded));
    }
    if (traits.has_atomics && depends_on_order(*rivals.front())) {
        return "the result depends on the order of its atomic operations";
    }
    if (differs_only_in_padding()) {
        return "they are the padding of structs, which nothing sets";
    }
    const Answer* const unoptimised = seen_.find(Role::unoptimised);
    const bool is_steady = unoptimised != nullptr && !differ_widely(seen_.own(), *unoptimised);
    if (!traits.inexact.empty() && !is_outvoted() && (is_steady || rivals.size() > 1) &&
        seen_.wrong_functions(*case_.own).empty()) {
        return fmt::format("{} may be off by a few ulps, and the kernel magnifies that", listed(traits.inexact));
    }
    return "";
}

/// Padding is what changes on Oclgrind when variables start with a pattern in them.
bool Hearing::differs_only_in_padding() const {
    const Answer* const usual = seen_.find(Role::oclgrind);
    if (usual == nullptr || !seen_.inspector || usual->is_partial) {
        return false;
    }
    const Answer patterned = Inspector(*seen_.inspector).run(launch_, patterned_variables);
    if (!patterned.counts()) {
        return false;
    }
    const auto without_padding = [&](Answer answer) {
        for (std::size_t output = 0; output < patterned.outcome.outputs.size(); ++output) {
            const std::string& cleared = usual->outcome.outputs[output];
            for (std::size_t byte = 0; byte < cleared.size(); ++byte) {
                if (cleared[byte] != patterned.outcome.outputs[output][byte]) {
                    answer.outcome.outputs[output][byte] = cleared[byte];
                }
            }
        }
        return answer;
    };
    return !rival_->is_partial && differ_widely(seen_.own(), *rival_) &&
           !differ_widely(without_padding(seen_.own()), without_padding(*rival_));
}

bool Hearing::depends_on_order(const Answer& rival) const {
    const Launch fixed = with_fixed_groups(launch_);
    const bool on_oclgrind = rival.role == Role::oclgrind && !rival.is_partial && seen_.inspector;
    const auto run = [&](const Launch& launch) {
        return on_oclgrind ? Inspector(*seen_.inspector).run(launch, no_optimisation) : seen_.run_own(launch);
    };
    const Answer forwards = run(fixed);
    const Answer backwards = run(in_reverse_order(fixed));
    return forwards.counts() && backwards.counts() && seen_.mismatch(forwards, backwards);
}

bool Hearing::differ_widely(const Answer& one, const Answer& other) const {
    const auto mismatch = seen_.mismatch(one, other);
    return mismatch && !(mismatch->is_slight && seen_.traits.rounds());
}

bool Hearing::is_outvoted() const {
    const Answers rivals = seen_.rivals();
    return std::ranges::any_of(rivals, [&](const Answer* one) {
        return differ_widely(seen_.own(), *one) && std::ranges::any_of(rivals, [&](const Answer* other) {
                   return one != other && differ_widely(seen_.own(), *other) && !differ_widely(*one, *other);
               });
    });
}

Answers Hearing::wide_rivals() const {
    Answers rivals = seen_.rivals();
    std::erase_if(rivals, [&](const Answer* rival) { return !differ_widely(seen_.own(), *rival); });
    return rivals;
}

std::optional<Ruling> Hearing::rule_strictly() const {
    const Traits& traits = seen_.traits;
    const bool fixes_groups = launch_.local_size.empty() && traits.uses_groups;
    const bool fixes_maths = traits.contracts || traits.divides || (traits.is_relaxed && traits.has_reals);
    if (narrowing_.is_strict || case_.has_one_result || (!fixes_groups && !fixes_maths)) {
        return std::nullopt;
    }
    const Launch grouped = fixes_groups ? with_fixed_groups(launch_) : launch_;
    Ruling ruling = hear(fixes_maths ? with_strict_maths(grouped) : grouped, {true, narrowing_.is_cut});
    const std::string change = fixes_groups && fixes_maths ? "strict maths and one size of work-group"
                               : fixes_maths               ? "contraction and relaxed maths switched off"
                                                           : "one size of work-group";
    if (ruling.outcome == not_checked) {
        return std::nullopt;
    }
    ruling.remarks.push_back(fmt::format("These results are those with {}.", change));
    return ruling.outcome == agrees ? lawful("the results agree with " + change) : ruling;
}

} // namespace cldoctor::verify
