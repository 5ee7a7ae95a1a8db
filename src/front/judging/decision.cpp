// From evidence to a verdict. In each function the first row that applies decides.

#include "front/judging/evidence.hpp"

namespace cldoctor::verify {
namespace {

using Outcome = KernelOutcome;

Verdict unsettled(Basis basis, Severity severity = Severity::error) { return {Outcome::undetermined, basis, severity}; }

Verdict no_fault(Outcome outcome, Basis basis) { return {outcome, basis, Severity::note}; }

Verdict decide_on_difference(const LaunchEvidence& evidence) {
    using Cause = LaunchEvidence::Cause;
    if (evidence.cause == Cause::freedom && !evidence.doubts.contains(Doubt::failed_probe)) {
        return no_fault(Outcome::differs_lawfully, Basis::freedom);
    }
    if (evidence.cause == Cause::undefined_arithmetic) {
        return {Outcome::application_fault, Basis::undefined_arithmetic};
    }
    const bool may_round = !evidence.doubts.empty() && *evidence.doubts.begin() <= Doubt::failed_probe;
    if (evidence.difference == Difference::within_rounding && may_round) {
        return no_fault(Outcome::within_rounding, Basis::within_rounding);
    }
    if (evidence.witnesses_with > 0 && !evidence.doubts.contains(Doubt::failed_probe)) {
        const bool is_supported = evidence.replay == LaunchEvidence::Replay::ran && !evidence.unoptimised_against &&
                                  evidence.witnesses_with >= evidence.witnesses_against;
        const bool only_unoptimised_differs =
            evidence.replay == LaunchEvidence::Replay::ran && evidence.witnesses_against == 0;
        return is_supported || only_unoptimised_differs ? unsettled(Basis::supported, Severity::warning)
                                                        : unsettled(Basis::witness_sides);
    }
    if (!evidence.doubts.empty()) {
        return unsettled(Basis::doubt);
    }
    if (evidence.agreeing_against < 2) {
        return unsettled(Basis::lone_reference);
    }
    return evidence.went_wrong_again ? Verdict{Outcome::driver_fault, Basis::outvoted} : unsettled(Basis::not_repeated);
}

Verdict decide_on_replay(const LaunchEvidence& evidence) {
    using WrongFunction = LaunchEvidence::WrongFunction;
    if (evidence.wrong_function == WrongFunction::in_result) {
        return evidence.witnesses_with == 0 ? Verdict{Outcome::driver_fault, Basis::wrong_function}
                                            : unsettled(Basis::witness_sides);
    }
    const Verdict verdict = evidence.difference != Difference::none ? decide_on_difference(evidence)
                            : evidence.references > 0               ? no_fault(Outcome::agrees, Basis::agreement)
                                                      : no_fault(Outcome::not_checked, Basis::nothing_to_compare);
    if (verdict.severity == Severity::error) {
        return verdict;
    }
    if (evidence.from_program != Difference::none && !evidence.order_explains_program) {
        if (evidence.from_program == Difference::wide || !evidence.doubts.contains(Doubt::no_model)) {
            return unsettled(Basis::other_result_in_program);
        }
        return verdict.outcome <= Outcome::agrees ? no_fault(Outcome::within_rounding, Basis::within_rounding)
                                                  : verdict;
    }
    if (evidence.wrong_function == WrongFunction::in_unoptimised_build) {
        return {Outcome::driver_fault, Basis::wrong_function_unoptimised, Severity::warning};
    }
    if (evidence.only_twin_differs && verdict.outcome == Outcome::agrees) {
        return unsettled(Basis::other_result_of_twin, Severity::warning);
    }
    return evidence.from_program != Difference::none && verdict.outcome <= Outcome::agrees
               ? no_fault(Outcome::differs_lawfully, Basis::order_in_program)
               : verdict;
}

} // namespace

Verdict decide(const LaunchEvidence& evidence) {
    using Replay = LaunchEvidence::Replay;
    if (evidence.undefined == LaunchEvidence::Undefined::shown) {
        return {Outcome::application_fault, Basis::undefined_behaviour};
    }
    if (evidence.undefined == LaunchEvidence::Undefined::disputed) {
        return unsettled(Basis::disputed_complaint);
    }
    if (evidence.cured_by_larger_stack) {
        return {Outcome::limit_reached, Basis::small_stack};
    }
    if (evidence.faulted_in_program && evidence.replay != Replay::faulted) {
        return unsettled(evidence.replay == Replay::ran ? Basis::fault_only_in_program : Basis::spared);
    }
    if (evidence.replay == Replay::not_run) {
        return evidence.faulted_elsewhere ? unsettled(Basis::fault_elsewhere)
                                          : no_fault(Outcome::not_checked, Basis::not_replayed);
    }
    return evidence.is_unstable ? unsettled(Basis::unstable) : decide_on_replay(evidence);
}

Verdict decide(const BuildEvidence& evidence) {
    using enum BuildEvidence::Result;
    if (evidence.result == built || evidence.result == not_tried) {
        return evidence.result == built ? no_fault(Outcome::agrees, Basis::agreement)
                                        : no_fault(Outcome::not_checked, Basis::not_replayed);
    }
    if (evidence.result == failed_once) {
        return unsettled(Basis::not_repeated);
    }
    if (evidence.result == died) {
        return evidence.cured_by_larger_stack ? Verdict{Outcome::limit_reached, Basis::small_stack}
                                              : Verdict{Outcome::driver_fault, Basis::compiler_died};
    }
    if (evidence.cured_by_naming_language) {
        return {Outcome::driver_fault, Basis::naming_cures};
    }
    if (evidence.relies_on_bare_inline || evidence.needs_unclaimed_feature) {
        return {Outcome::application_fault,
                evidence.relies_on_bare_inline ? Basis::bare_inline : Basis::unclaimed_feature};
    }
    if (evidence.accepting == 0) {
        return evidence.refusing > 0 ? Verdict{Outcome::application_fault, Basis::all_refuse}
                                     : unsettled(Basis::no_other_compiler);
    }
    if (evidence.refusing > 0) {
        return unsettled(Basis::compilers_disagree);
    }
    return evidence.may_be_lawful ? unsettled(Basis::doubt) : Verdict{Outcome::driver_fault, Basis::all_accept};
}

} // namespace cldoctor::verify
