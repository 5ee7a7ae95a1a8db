// Taking the specification's freedoms away, one after another and on both sides, to see whether a difference goes.

#include <fmt/core.h>

#include "front/judging/gathering.hpp"

namespace cldoctor::verify {
namespace {

using kernel_model::Distortion;
using kernel_model::FunctionKind;

constexpr std::size_t inexact_uses_in_a_probe = 40;

/// Flags all from the first flagged byte of each output to its last.
void fill_spans(ByteMask& mask) {
    for (std::vector<bool>& bytes : mask) {
        const auto start = std::find(bytes.begin(), bytes.end(), true);
        std::fill(start, start == bytes.end() ? start : std::find(bytes.rbegin(), bytes.rend(), true).base(), true);
    }
}

} // namespace

bool EvidenceGatherer::still_differs() {
    return evidence_.cause == LaunchEvidence::Cause::unknown &&
           std::ranges::any_of(latest().others, [&](const ComparedAnswer& other) {
               return other.is_against() && tested_.contains(other.number);
           });
}

void EvidenceGatherer::challenge(ComparedAnswer& reference) {
    Answer& answer = reference.answer;
    if (!results_.model || answer.implementation == nullptr || !challenged_.insert(reference.number).second) {
        return;
    }
    const bool needs_doubles =
        results_.own.claims.doubles && results_.model->has(&kernel_model::Function::has_plain_reals);
    if (needs_doubles && !answer.implementation->claims.doubles) {
        answer.is_unreliable = true;
        answer.abstention = "abstains, since it has no double";
        return;
    }
    const FunctionAudit audit = first_.own.faulted() ? FunctionAudit() : audit_functions(results_, answer, {});
    const bool is_own = answer.role == Role::unoptimised;
    if (audit.wrong.empty() || (is_own && !found_.own_functions.wrong.empty())) {
        return;
    }
    answer.is_unreliable = true;
    answer.abstention = fmt::format("abstains, since it gets {} wrong", audit.wrong_names());
    if (is_own) {
        evidence_.wrong_function = LaunchEvidence::WrongFunction::in_unoptimised_build;
        found_.wrong_function = audit.wrong.front();
    }
}

/// All that are far from the device. If none is, one that differs slightly is enough to show why.
void EvidenceGatherer::choose_references() {
    for (ComparedAnswer& other : first_.others) {
        if (other.is_far() && (challenge(other), other.is_far())) {
            tested_.insert(other.number);
            evidence_.difference = Difference::wide;
        }
    }
    // A driver is quicker than Oclgrind, and Oclgrind says more than the device's own unoptimised build.
    for (const bool is_live : {true, false}) {
        for (auto other = first_.others.rbegin(); other != first_.others.rend() && tested_.empty(); ++other) {
            if (other->is_against() && (other->answer.implementation != nullptr) == is_live &&
                (challenge(*other), other->is_against())) {
                tested_.insert(other->number);
                evidence_.difference = Difference::within_rounding;
            }
        }
    }
    for (const ComparedAnswer& other : first_.others) {
        evidence_.references += other.is_reference() ? 1 : 0;
        if (other.is_reference() && !other.differs) {
            found_.agreeing.insert(other.number);
        }
    }
}

bool EvidenceGatherer::is_hidden_by_rewriting(const Round& next) {
    Round& before = latest();
    const auto cured = std::ranges::find_if(before.others, [&](const ComparedAnswer& other) {
        const auto now = std::ranges::find(next.others, other.number, &ComparedAnswer::number);
        return other.is_far() && now != next.others.end() && now->is_reference() && !now->differs &&
               other.answer.implementation->is_safe() && !other.answer.is_partial;
    });
    if (cured == before.others.end()) {
        return false;
    }
    // A value owes its difference to the functions if it still differs while their stand-ins are compiled and not used,
    // or if it changes with their results.
    ByteMask explained;
    mark_changes(cured->answer, std::ranges::find(next.others, cured->number, &ComparedAnswer::number)->answer,
                 explained);
    for (const Distortion distortion : {Distortion::unused, Distortion::mirrored, Distortion::stretched}) {
        Variant variant = next.variant;
        variant.rewrite.distortion = distortion;
        const Answer answer = results_.run_like(distortion == Distortion::unused ? before.own : cured->answer, variant);
        if (!answer.is_sound()) {
            return false;
        }
        mark_changes(cured->answer, answer, explained);
        const auto rest =
            results_.comparison.without(explained).between(results_.given.launch, before.own, cured->answer);
        if (!rest || rest->is_slight) {
            return false;
        }
    }
    results_.comparison = results_.comparison.without(std::move(explained));
    for (ComparedAnswer& other : before.others) {
        other = results_.compare(before.own, other.number, std::move(other.answer));
    }
    return true;
}

bool EvidenceGatherer::try_variant(const Variant& variant, std::optional<Freedom> freedom) {
    const Round& before = latest();
    Round next{variant, results_.run_like(before.own, variant)};
    bool changed = next.own.outcome.outputs != before.own.outcome.outputs;
    for (const ComparedAnswer& other : before.others) {
        if (tested_.contains(other.number) && other.is_against() && (next.own.is_sound() || before.own.faulted())) {
            next.others.push_back(results_.compare(next.own, other.number, results_.run_like(other.answer, variant)));
            changed = changed || next.others.back().answer.outcome.outputs != other.answer.outcome.outputs;
        }
    }
    if (!(next.own.is_sound() || next.own.faulted()) ||
        std::ranges::none_of(next.others, &ComparedAnswer::is_reference)) {
        evidence_.doubts.insert(freedom ? Doubt::untested_freedom : Doubt::unchecked_arithmetic);
        if (freedom) {
            found_.untested.insert(*freedom);
        }
        return false;
    }
    if (freedom == Freedom::inexact_functions && is_hidden_by_rewriting(next)) {
        return false;
    }
    for (const ComparedAnswer& other : next.others) {
        if (other.is_reference() && !other.differs) {
            found_.agreeing.insert(other.number);
        }
    }
    found_.last = std::move(next);
    if (freedom) {
        found_.taken_away.push_back(*freedom);
        found_.causes.insert(found_.causes.end(), changed ? 1 : 0, *freedom);
    }
    if (!still_differs()) {
        evidence_.cause = freedom ? LaunchEvidence::Cause::freedom : LaunchEvidence::Cause::undefined_arithmetic;
    }
    return true;
}

std::optional<Comparison> EvidenceGatherer::without_order(const Round& round) {
    if (!results_.traits.has_atomics) {
        return std::nullopt;
    }
    // Oclgrind keeps to one order, so turning that round shows the most.
    const auto oclgrind = std::ranges::find_if(first_.others, [](const ComparedAnswer& other) {
        return other.answer.role == Role::oclgrind && other.answer.implementation != nullptr && other.is_reference();
    });
    const Answer& like = oclgrind != first_.others.end() ? oclgrind->answer : round.own;
    const Launch fixed = with_fixed_groups(results_.launch_of(round.variant));
    const Answer forwards = results_.run_like(like, fixed);
    const Answer backwards = results_.run_like(like, in_reverse_order(fixed));
    if (!forwards.is_sound() || !backwards.is_sound()) {
        found_.untested.insert(Freedom::atomic_order);
        evidence_.doubts.insert(Doubt::untested_freedom);
        return std::nullopt;
    }
    if (!results_.mismatch(forwards, backwards)) {
        return std::nullopt;
    }
    // Two orders may by chance leave one value alike that a third would not.
    ByteMask moved;
    mark_changes(forwards, backwards, moved);
    fill_spans(moved);
    return results_.comparison.without(std::move(moved));
}

void EvidenceGatherer::take_freedoms_away() {
    const auto& model = results_.model;
    const Launch& launch = results_.given.launch;
    const auto take_away = [&](Freedom freedom, bool applies, const std::function<void(Variant&)>& change) {
        if (applies && still_differs()) {
            Variant variant = latest().variant;
            variant.is_preprocessed = variant.is_preprocessed || freedom != Freedom::group_size;
            change(variant);
            try_variant(variant, freedom);
        }
    };
    take_away(Freedom::device_macros, results_.depends_on_device(), [](Variant&) {});
    take_away(Freedom::group_size, launch.local_size.empty() && results_.traits.uses_groups,
              [](Variant& variant) { variant.has_fixed_groups = true; });
    take_away(Freedom::contraction,
              (results_.traits.may_contract && !forbids_contraction(launch)) ||
                  (results_.traits.has_reals && has_relaxed_maths(launch)),
              [](Variant& variant) { variant.is_strict = true; });
    take_away(Freedom::inexact_functions, model && model->has_operation(kernel_model::is_inexact),
              [](Variant& variant) {
                  variant.is_strict = true;
                  variant.rewrite.stand_ins = true;
              });
    take_away(Freedom::image_filtering, model && model->calls(FunctionKind::image_read) && has_filtering(launch),
              [](Variant& variant) { variant.is_unfiltered = true; });
    // A kernel that counts on larger sub-groups may overrun its memory with these.
    const bool may_shrink_sub_groups =
        results_.devices.risky || (results_.own.is_safe() && std::ranges::all_of(tested_, [&](std::size_t number) {
                                       const Implementation* const other = first_.others[number].answer.implementation;
                                       return other == nullptr || other->is_safe();
                                   }));
    const bool has_sub_groups = model && model->calls(FunctionKind::of_sub_group);
    take_away(Freedom::sub_groups, has_sub_groups && may_shrink_sub_groups,
              [](Variant& variant) { variant.rewrite.single_sub_groups = true; });
    if (has_sub_groups && !may_shrink_sub_groups) {
        found_.untested.insert(Freedom::sub_groups);
    }
    if (const auto comparison = still_differs() ? without_order(latest()) : std::nullopt) {
        const bool explains_all = std::ranges::all_of(latest().others, [&](const ComparedAnswer& other) {
            const auto rest =
                other.is_against() ? comparison->between(launch, latest().own, other.answer) : std::nullopt;
            return !rest || rest->is_slight;
        });
        found_.causes.push_back(Freedom::atomic_order);
        if (explains_all) {
            evidence_.cause = LaunchEvidence::Cause::freedom;
        } else {
            evidence_.doubts.insert(Doubt::atomic_order);
        }
    }
}

/// A stand-in also takes a function's defects away, so the function itself must be shown to be right.
void EvidenceGatherer::check_excuses() {
    const auto probe = [&](Freedom freedom, const std::function<compiler::Tests()>& make) {
        try {
            for (const std::string& construct : std::ranges::count(found_.causes, freedom) > 0
                                                    ? failing_constructs(results_, first_.own, make())
                                                    : Strings()) {
                const bool is_called = freedom != Freedom::sub_groups || includes(results_.traits.names, construct);
                found_.failed_probes.insert(found_.failed_probes.end(), is_called ? 1 : 0, construct);
            }
        } catch (const compiler::Unsupported&) {
            // Only a vendor's extension gives the device these functions, and the probe does not know it.
            found_.untested.insert(freedom);
        }
    };
    const compiler::DeviceClaims& claims = results_.own.claims;
    const FunctionAudit& audit = found_.own_functions;
    // At the size of rounding, the calls that were judged say enough.
    const bool needs_probe = !audit.unfinished.empty() && (evidence_.difference == Difference::wide || !audit.ran);
    probe(Freedom::inexact_functions, [&] {
        return needs_probe ? tests_of(claims, audit.unfinished, inexact_uses_in_a_probe) : compiler::Tests();
    });
    probe(Freedom::image_filtering, [&] { return compiler::find_compiler_probe("builtin.image-reads")->make(claims); });
    probe(Freedom::sub_groups, [&] { return compiler::find_compiler_probe("builtin.sub-group")->make(claims); });
    if (std::ranges::count(found_.causes, Freedom::inexact_functions) > 0) {
        for (const WrongFunction& wrong : audit.wrong) {
            if (is_inexact(*results_.model->operations().at(wrong.operation))) {
                add_once(found_.failed_probes, wrong.failure.construct);
            }
        }
        if (audit.has_unconfirmed_call) {
            add_once(found_.failed_probes, "a function that the kernel calls");
        }
    }
    if (!found_.failed_probes.empty()) {
        evidence_.doubts.insert(Doubt::failed_probe);
    }
}

void EvidenceGatherer::explain_difference() {
    choose_references();
    if (evidence_.difference == Difference::none) {
        return;
    }
    // A bundle's saved answers may come from a launch with no freedom left, which an old release allowed to round.
    if (!results_.given.has_one_result || evidence_.difference == Difference::within_rounding) {
        if (!first_.own.faulted()) {
            take_freedoms_away();
        }
        tame_hazards();
    }
    if (evidence_.cause != LaunchEvidence::Cause::unknown) {
        return check_excuses();
    }
    // The verdict now needs every reference's answer.
    for (ComparedAnswer& other : first_.others) {
        if (other.is_against() && tested_.insert(other.number).second &&
            (challenge(other), found_.last && other.is_against())) {
            Round& last = *found_.last;
            last.others.push_back(
                results_.compare(last.own, other.number, results_.run_like(other.answer, last.variant)));
            if (last.others.back().is_reference() && !last.others.back().differs) {
                found_.agreeing.insert(other.number);
            }
        }
    }
    count_references();
    note_standing_doubts();
    rule_out_doubts();
}

} // namespace cldoctor::verify
