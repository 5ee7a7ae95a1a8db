#include "front/judging/wording.hpp"

#include <fmt/core.h>

namespace cldoctor::verify {
namespace {

std::string freedom_phrase(const ReplayResults& results, Freedom freedom) {
    Strings inexact;
    for (std::size_t number = 0; results.model && number < results.model->operations().size(); ++number) {
        if (const kernel_model::Operation& operation = *results.model->operations()[number]; is_inexact(operation)) {
            add_once(inexact, operation.name == "/" ? "division" : operation.name);
        }
    }
    const std::map<Freedom, std::string> phrases{
        {Freedom::padding, "the padding of structs and of vectors of three"},
        {Freedom::device_macros, "the code that the source chooses for each device"},
        {Freedom::group_size, "the size of work-groups"},
        {Freedom::contraction,
         has_relaxed_maths(results.given.launch) ? "relaxed maths" : "the contraction of a * b + c"},
        {Freedom::inexact_functions, "the inexactness of " + listed(inexact)},
        {Freedom::image_filtering, "the precision of linear filtering"},
        {Freedom::sub_groups, "the size of sub-groups"},
        {Freedom::atomic_order, "the order of atomic operations"},
        {Freedom::denormals, "the flushing of denormal values"},
        {Freedom::open_values, "values that the specification leaves open, such as the bits of a NaN"},
        {Freedom::half_precision, "arithmetic on half"},
        {Freedom::image_conversion, "the precision of image reads and writes"},
        {Freedom::group_sums, "the order of a work-group's sums"},
        {Freedom::rounding_mode, "the device's way of rounding"}};
    return phrases.at(freedom);
}

template <class Freedoms> std::string freedoms_phrase(const ReplayResults& results, const Freedoms& freedoms) {
    Strings phrases;
    std::ranges::for_each(freedoms, [&](Freedom freedom) { phrases.push_back(freedom_phrase(results, freedom)); });
    return listed(phrases);
}

struct Words {
    std::string reason;
    std::string advice;
};

Words doubt_words(const ReplayResults& results, const GatheredEvidence& found) {
    switch (*found.evidence.doubts.begin()) {
    case Doubt::no_model:
        return {
            fmt::format("The kernel could not be read, since {}. So what OpenCL leaves open in it could not be tested.",
                        results.no_model->what()),
            advice_for(*results.no_model)};
    case Doubt::untested_freedom:
        return {fmt::format("It may come of {}, which could not be tested.", freedoms_phrase(results, found.untested)),
                "Judge by the size of the difference whether that can account for it."};
    case Doubt::unknown_function:
        return {
            "The kernel has assembly, or calls a function of a vendor's, whose right result cldoctor does not know.",
            "Try the kernel without it."};
    case Doubt::failed_probe:
        return {fmt::format("It comes of {}, but the device also gets {} wrong for some arguments.",
                            freedoms_phrase(results, found.causes), listed(found.failed_probes)),
                "cldoctor --full --probe 'builtin.*' shows those arguments."};
    case Doubt::not_inspected:
        return {"No check has cleared the whole launch, so the kernel's own faults are not ruled out.",
                "Correct what the report's other findings say of this kernel, or judge by the table which result is "
                "right."};
    case Doubt::unset_variables:
        return {"The kernel has variables with no initialiser, and the difference could not be shown to stay once they "
                "are zero.",
                "Give each variable a value where it is declared, and try again."};
    case Doubt::unchecked_arithmetic:
        return {
            "Overflow, conversions out of range and image reads out of range could not be checked everywhere in it.",
            "Look for those, above all in assignments such as a[i++] += b."};
    case Doubt::atomic_order:
        return {"The result depends on the order of atomic operations, but it also differs where that order changed "
                "nothing.",
                "Judge by the table which result is right."};
    case Doubt::aliasing:
        return {
            "The kernel uses one piece of memory as two types, or through a restrict pointer and another. An optimiser "
            "may assume that it does not.",
            "Use as_type, a union or vloadn in place of casts between pointer types."};
    case Doubt::unset_memory:
        return {"The kernel may read local memory that nothing wrote.",
                "Clear that memory at the kernel's start, and try again."};
    case Doubt::image_type:
        return {"The kernel may use an image through a function for another type of channel, which is undefined.",
                "Check each read_image and write_image against its image's format."};
    case Doubt::hidden_padding:
        return {"The kernel writes there through a union or a cast pointer, so the difference may lie in padding.",
                "Clear each struct before it is filled in, and try again."};
    case Doubt::addresses:
        return {"The kernel makes an integer of a pointer, and addresses differ between drivers.",
                "Check whether the result depends on an address."};
    default:
        return {"The kernel needs much private memory, and may overflow a stack that could not be raised far enough.",
                "Move its large arrays to a buffer."};
    }
}

std::string size_sentence(const Mismatch& place) {
    return fmt::format("{} of {} differ, by at most {:.2g} of the largest.", place.count, counted(place.total, "value"),
                       place.largest);
}

std::string freedom_reason(const ReplayResults& results, const GatheredEvidence& found, const Mismatch& place) {
    if (found.padding) {
        return fmt::format("Only padding differs, in {}. Nothing sets {}.", counted(place.count, "byte"),
                           freedom_phrase(results, Freedom::padding));
    }
    const FunctionAudit& audit = found.own_functions;
    const bool was_audited = std::ranges::count(found.causes, Freedom::inexact_functions) > 0 && audit.judged_calls > 0;
    return fmt::format("{} That comes of {}, which OpenCL allows: the results agree without it.{}",
                       size_sentence(place),
                       freedoms_phrase(results, found.causes.empty() ? found.taken_away : found.causes),
                       !was_audited ? ""
                                    : fmt::format(" The device keeps within the specification's bounds in {}{}.",
                                                  audit.unfinished.empty() ? "all " : "a sample of ",
                                                  counted(audit.judged_calls, "different call")));
}

std::string wrong_function_reason(const ReplayResults& results, const WrongFunction& wrong) {
    const auto [file, line] = results.model->line_of(wrong.operation);
    const std::string given = kernel_model::given_file_name(results.given.launch, file);
    return fmt::format("The device gets {} wrong, at line {}{}: {} gives {}, where the specification allows {}. It did "
                       "so again in a probe of that call alone.",
                       wrong.failure.construct, line, given == kernel_model::unit_name(0) ? "" : " of " + given,
                       wrong.failure.place, wrong.failure.actual, wrong.failure.expected);
}

Words words_for(const ReplayResults& results, const GatheredEvidence& found, Basis basis,
                const std::optional<Mismatch>& place) {
    const Answer& own = results.first.own;
    switch (basis) {
    case Basis::disputed_complaint:
        return {"Oclgrind has defects of its own in functions that the kernel calls, and they could not be ruled out" +
                    (results.no_model ? fmt::format(", since {}.", results.no_model->what()) : "."),
                results.no_model ? advice_for(*results.no_model) : "Read that line of the kernel."};
    case Basis::small_stack:
        return {fmt::format("It works with a stack of {}. A CPU driver keeps private variables on its threads' stacks.",
                            size_text(found.stack_size))};
    case Basis::fault_only_in_program:
        return {"It did not fail again in a fresh process.", "Look for what differs in the program: memory that it has "
                                                             "overwritten or freed, other commands, or its limits."};
    case Basis::spared:
        return {"It was not run again on its own device.", "Run it again with --risky."};
    case Basis::fault_elsewhere:
        return {"One driver alone does not show that the kernel is at fault."};
    case Basis::not_replayed:
        return {"its own device " + (own.symptom ? own.failure_phrase() : own.abstention)};
    case Basis::wrong_function:
    case Basis::wrong_function_unoptimised:
        return {wrong_function_reason(results, *found.wrong_function)};
    case Basis::nothing_to_compare:
        return {results.given.launch.form == ProgramForm::binary
                    ? "it comes from a binary, which only its own driver runs, and gave the same again there; clear or "
                      "switch off the program's kernel cache"
                    : "nothing else here can run it"};
    case Basis::freedom:
        return {freedom_reason(results, found, *place)};
    case Basis::order_in_program:
        return {fmt::format("{} That comes of {}, which OpenCL leaves open.", size_sentence(*place),
                            freedom_phrase(results, Freedom::atomic_order))};
    case Basis::within_rounding: {
        const Words doubt = doubt_words(results, found);
        return {fmt::format("{} That is no more than rounding. {}", size_sentence(*place), doubt.reason), doubt.advice};
    }
    case Basis::supported:
    case Basis::witness_sides:
        return {basis == Basis::supported ? "At least as many witnesses side with the device, so the other run is the "
                                            "likelier to be wrong."
                                          : "A witness sides with the device.",
                "Run the program on the other driver under cldoctor verify. " + results.devices.witness_advice()};
    case Basis::doubt:
        return doubt_words(results, found);
    case Basis::lone_reference:
        return {"No two other runs agree against the device, and one alone can be wrong too.",
                results.devices.witness_advice()};
    case Basis::not_repeated:
        return {"It did not go wrong a second time.", "Run it again. If it comes and goes, suspect the hardware."};
    case Basis::outvoted:
        return {found.cleared_by +
                " found nothing undefined, and OpenCL allows only one result. Two other runs agree on it, no "
                "witness sides with the driver, and the driver went wrong again with an empty cache."};
    case Basis::other_result_of_twin:
        return {"Both have the same meaning, so one of the two is miscompiled, or the kernel uses a variable that is "
                "unset.",
                results.devices.witness_advice()};
    case Basis::unstable:
        return {
            "The kernel has no race and no atomic operation, and reads nothing that is unset. So this points to the "
            "hardware, or to the driver's synchronisation.",
            "Return the device to its stock clocks, check its cooling and its memory, and try another version of the "
            "driver."};
    case Basis::other_result_in_program:
        return {"The device gave the program one result and the replay another." +
                    (found.repeats == 0 ? ""
                                        : fmt::format(" Of {} identical replays, {} gave another result than the rest.",
                                                      found.repeats, found.deviating_repeats)),
                "Look for a race in the kernel, another command that uses the same memory meanwhile, a stale entry in "
                "the driver's kernel cache, or failing hardware."};
    default:
        return {};
    }
}

/// The answer that the device's own is held against in the finding's first sentence.
const ComparedAnswer* opposed_answer(const Round& round, const GatheredEvidence& found, Basis basis) {
    const bool is_about_program = basis == Basis::other_result_in_program || basis == Basis::order_in_program ||
                                  (basis == Basis::within_rounding && found.evidence.difference == Difference::none);
    const ComparedAnswer* best = nullptr;
    const auto rank = [](const ComparedAnswer& each) {
        return std::tuple(each.is_far(), !each.answer.is_partial, each.answer.role == Role::oclgrind, each.answer.role);
    };
    for (const ComparedAnswer& other : round.others) {
        const bool fits = is_about_program                             ? other.answer.role == Role::program
                          : basis == Basis::wrong_function_unoptimised ? other.answer.role == Role::unoptimised
                                                                       : other.is_against();
        best = fits && other.mismatch && (best == nullptr || rank(other) > rank(*best)) ? &other : best;
    }
    return best;
}

std::string cell_for(const Answer& answer, const ComparedAnswer* compared, const std::optional<Mismatch>& place) {
    if (answer.symptom == Symptom::hang && answer.role > Role::program) {
        return "ran out of time";
    }
    if (answer.symptom || answer.faulted()) {
        return answer.failure_phrase();
    }
    Strings parts;
    if (place && !answer.outcome.outputs.empty()) {
        const std::optional<Mismatch> differs = compared != nullptr ? compared->mismatch : std::nullopt;
        if (!answer.is_partial || (differs && differs->offset == place->offset)) {
            parts.push_back(value_text(*place, answer));
        }
        if (compared != nullptr && answer.abstention.empty()) {
            parts.push_back(differs ? fmt::format("{} of {} differ", differs->count, counted(differs->total, "value"))
                                    : "all the same");
        }
    } else if (answer.abstention.empty()) {
        parts.emplace_back("ran it");
    }
    if (!answer.abstention.empty() || answer.is_partial) {
        parts.push_back(answer.abstention.empty() ? "in the first and last work-groups" : answer.abstention);
    }
    return join(parts, ", ");
}

void fill_table(const ReplayResults& results, const GatheredEvidence& found, const Round& round,
                const std::optional<Mismatch>& place, Conclusion& conclusion) {
    if (round.own.by.empty()) {
        return;
    }
    conclusion.table.emplace_back(round.own.by, cell_for(round.own, nullptr, place));
    for (const ComparedAnswer& at_first : results.first.others) {
        if (const auto other = std::ranges::find(round.others, at_first.number, &ComparedAnswer::number);
            other != round.others.end()) {
            conclusion.table.emplace_back(other->answer.by, cell_for(other->answer, &*other, place));
        } else if (found.agreeing.contains(at_first.number)) {
            conclusion.table.emplace_back(at_first.answer.by, "agrees with the device");
        } else if (!at_first.answer.is_sound()) {
            conclusion.table.emplace_back(at_first.answer.by, cell_for(at_first.answer, nullptr, std::nullopt));
        }
    }
}

void note_coverage(const ReplayResults& results, Conclusion& conclusion) {
    Strings used(results.first.own.counts() && !results.first.own.by.empty() ? 1 : 0, results.own.device->id);
    std::string abstentions;
    bool is_oclgrind_reliable = true;
    for (const ComparedAnswer& other : results.first.others) {
        const Answer& answer = other.answer;
        if (answer.counts() && answer.role != Role::program && answer.role != Role::oclgrind) {
            add_once(used, answer.implementation == nullptr   ? "saved answers"
                           : answer.role == Role::unoptimised ? "its unoptimised build"
                                                              : answer.implementation->device->id);
        }
        abstentions += answer.is_unreliable ? fmt::format("; {} {}", answer.by, answer.abstention) : "";
        is_oclgrind_reliable = is_oclgrind_reliable && !(answer.is_unreliable && answer.role == Role::oclgrind);
        conclusion.had_witness |= answer.is_independent() && !answer.outcome.outputs.empty();
        conclusion.had_whole_witness |= answer.is_independent() && answer.is_sound() && !answer.is_partial;
    }
    const std::optional<Inspection>& inspection = results.inspection;
    if (inspection && is_oclgrind_reliable && (inspection->answer.counts() || inspection->found_undefined())) {
        Strings limits;
        for (const auto& [is_left_out, check, words] :
             {std::tuple{!inspection->saw_races, SkippedCheck::races, "no check of races"},
              {!inspection->saw_unset_memory, SkippedCheck::unset_memory, "no check of unset memory"},
              {inspection->answer.is_partial, SkippedCheck::work_groups, "first and last work-groups"},
              {inspection->lost_faults, SkippedCheck::work_groups, "up to its limit on reports"}}) {
            conclusion.skipped.insert(conclusion.skipped.end(), is_left_out ? 1 : 0, check);
            limits.insert(limits.end(), is_left_out ? 1 : 0, words);
        }
        used.push_back(limits.empty() ? "Oclgrind" : fmt::format("Oclgrind ({})", join(limits, ", ")));
        conclusion.had_witness |= inspection->found_undefined();
        conclusion.lost_faults = inspection->lost_faults && inspection->found_undefined();
    } else {
        conclusion.skipped = {SkippedCheck::undefined_behaviour};
    }
    if (const auto in_part = results.twin ? std::optional(results.twin->in_part) : results.given.twin_ran) {
        // Under `sanitization`, the report says what the program's own twin left out.
        const bool is_told = *in_part == 0 || results.given.twin_ran;
        conclusion.skipped.resize(is_told ? 0 : conclusion.skipped.size());
    }
    // A saved launch that has one result was cleared when it was saved.
    conclusion.skipped.resize(results.given.has_one_result ? 0 : conclusion.skipped.size());
    conclusion.had_witness |= !conclusion.faults.empty() || conclusion.basis == Basis::undefined_behaviour;
    if (!conclusion.had_witness) {
        conclusion.skipped.push_back(SkippedCheck::witness);
    }
    const bool lacks_model = results.no_model && !results.given.has_one_result;
    if (lacks_model) {
        conclusion.skipped.push_back(SkippedCheck::built_in_functions);
    }
    conclusion.how =
        (used.empty() ? "checked by its twin" : "replayed on " + listed(used, used.size())) +
        (!results.twin
             ? ""
             : (used.empty() ? " on " : "; its twin ran on ") + results.twin->answer.implementation->device->id) +
        abstentions +
        (results.given.differs_from_twin && !conclusion.had_witness ? "; its twin gives other results" : "") +
        (lacks_model ? fmt::format("; not read, since {}", results.no_model->what()) : "");
}

void note_failure(const ReplayResults& results, const GatheredEvidence& found, Conclusion& conclusion) {
    const Answer* failed = results.first.own.faulted() ? &results.first.own : nullptr;
    for (const ComparedAnswer& other : results.first.others) {
        const bool is_meant = found.evidence.faulted_in_program ? other.answer.role == Role::program
                                                                : conclusion.basis == Basis::fault_elsewhere;
        failed = failed == nullptr && is_meant && other.answer.faulted() ? &other.answer : failed;
    }
    if (conclusion.basis == Basis::fault_elsewhere) {
        conclusion.observation =
            fmt::format("was not replayed, since on {} it {}", failed->by, failed->failure_phrase());
    } else if (failed != nullptr && conclusion.basis != Basis::undefined_behaviour) {
        conclusion.symptom = failed->symptom.value_or(Symptom::crash);
        conclusion.observation = failed->failure_phrase();
        conclusion.incident = failed->incident;
    }
}

void keep_for_bundle(const ReplayResults& results, const Round& round, const ComparedAnswer* opposed,
                     Conclusion& conclusion) {
    conclusion.launch = results.launch_of(round.variant);
    conclusion.comparison = results.comparison;
    std::vector<const ComparedAnswer*> kept;
    for (const ComparedAnswer& other : round.others) {
        if (other.is_reference() && !other.answer.is_partial && (other.differs || other.answer.is_independent())) {
            kept.push_back(&other);
        }
    }
    const auto rank = [&](const ComparedAnswer* each) {
        const auto support = std::ranges::count_if(
            kept, [&](const ComparedAnswer* other) { return !results.mismatch(each->answer, other->answer); });
        return std::tuple(each->differs, support, each == opposed, each->answer.role);
    };
    std::multimap<decltype(rank(nullptr)), const ComparedAnswer*, std::greater<>> ranked;
    std::ranges::for_each(kept, [&](const ComparedAnswer* each) { ranked.emplace(rank(each), each); });
    std::ranges::for_each(ranked, [&](const auto& entry) { conclusion.answers.push_back(entry.second->answer); });
}

} // namespace

Conclusion describe(const ReplayResults& results, const GatheredEvidence& found, const Verdict& verdict) {
    Conclusion conclusion{verdict};
    const Basis basis = verdict.basis;
    const bool rests_on_last = found.last && found.evidence.cause == LaunchEvidence::Cause::unknown &&
                               basis >= Basis::supported && basis <= Basis::outvoted;
    const Round& round = rests_on_last ? *found.last : results.first;
    const ComparedAnswer* const opposed = opposed_answer(round, found, basis);
    const std::optional<ComparedAnswer>& made_right = found.with_right_function;
    const bool quotes_own_run = made_right && made_right->mismatch && (opposed == nullptr || !opposed->is_far());
    const std::optional<Mismatch> place = quotes_own_run       ? made_right->mismatch
                                          : opposed != nullptr ? opposed->mismatch
                                                               : found.padding;

    Words words = words_for(results, found, basis, place);
    conclusion.reason = std::move(words.reason);
    conclusion.advice = std::move(words.advice);
    if (quotes_own_run || opposed != nullptr) {
        conclusion.observation =
            fmt::format("gives {} at element {} of {}, where {} gives {}", value_text(*place, round.own), place->index,
                        argument_phrase(results.parameters, place->argument),
                        quotes_own_run ? "a right " + split(found.wrong_function->failure.construct, " ").front()
                                       : opposed->answer.by,
                        value_text(*place, quotes_own_run ? made_right->answer : opposed->answer));
    } else if (made_right) {
        conclusion.observation = "gets a wrong value from " + found.wrong_function->failure.construct;
    } else if (found.padding) {
        conclusion.observation =
            "leaves other bytes in the padding of " + argument_phrase(results.parameters, place->argument);
    }
    if (basis == Basis::wrong_function_unoptimised) {
        conclusion.observation =
            fmt::format("goes wrong if it is built with {}: it {}", no_optimisation, conclusion.observation);
    }
    if (basis == Basis::other_result_of_twin) {
        conclusion.observation = "gives other results than its checked twin";
    } else if (basis == Basis::unstable) {
        conclusion.observation =
            fmt::format("gives other results in {} of {} identical runs", found.deviating_repeats, found.repeats);
    }
    note_failure(results, found, conclusion);
    if (rests_on_last && !found.taken_away.empty()) {
        conclusion.remarks.push_back(
            fmt::format("These results are those without {}.", freedoms_phrase(results, found.taken_away)));
    }
    if (rests_on_last && found.tamed_undefined) {
        conclusion.remarks.emplace_back(
            "The kernel also has arithmetic that is undefined. It was given fixed results here.");
    }
    conclusion.faults = found.faults;
    conclusion.twin_refuted_by = found.twin_refuted_by;
    if (basis == Basis::undefined_behaviour) {
        conclusion.twin_faults =
            results.twin && results.twin->found_undefined() ? results.twin->faults : results.given.twin_faults;
    }
    conclusion.fractions = place ? fractions_for(results.given.launch, *place) : std::vector<double>();
    for (const trace::KernelFault& fault : results.inspection ? results.inspection->faults : decltype(found.faults)()) {
        if (basis == Basis::disputed_complaint && fault.is_undefined() && conclusion.observation.empty()) {
            conclusion.observation = fmt::format(
                "draws a complaint from Oclgrind{}: {}",
                fault.steps.empty() ? "" : fmt::format(" at line {}", fault.steps.front().line), fault.what);
        } else if (basis != Basis::disputed_complaint && fault.kind != trace::KernelFaultKind::oclgrind_failed) {
            conclusion.faults.push_back(fault);
        }
    }
    fill_table(results, found, round, found.padding ? std::nullopt : place, conclusion);
    note_coverage(results, conclusion);
    conclusion.parameters = results.parameters;
    conclusion.may_fault = results.may_fault || found.evidence.undefined != LaunchEvidence::Undefined::not_found;
    conclusion.stack_size = found.stack_size;
    if (conclusion.is_faulty()) {
        keep_for_bundle(results, round, opposed, conclusion);
    }
    return conclusion;
}

} // namespace cldoctor::verify
