// The order in which the evidence about a launch is weighed.

#include <fmt/core.h>

#include "verify/hearing.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

std::vector<SkippedCheck> checks_left_out(const std::optional<Inspection>& inspection) {
    if (!inspection || (!inspection->answer.counts() && !inspection->found_undefined())) {
        return {SkippedCheck::undefined_behaviour};
    }
    std::vector<SkippedCheck> skipped;
    for (const auto& [is_left_out, check] :
         {std::pair{!inspection->saw_races, SkippedCheck::races},
          {includes(inspection->left_out, "unset memory"), SkippedCheck::unset_memory},
          {inspection->answer.is_partial, SkippedCheck::work_groups}}) {
        if (is_left_out) {
            skipped.push_back(check);
        }
    }
    return skipped;
}

} // namespace

Ruling Hearing::rule() {
    if (seen_.inspection && seen_.inspection->found_undefined()) {
        return conclude({.outcome = application_fault});
    }
    seen_.gather();
    if (auto overrun = overrun_on_two_drivers()) {
        return conclude({.outcome = application_fault, .faults = {*overrun}});
    }
    if (seen_.own().faulted() || (case_.in_program && case_.in_program->faulted())) {
        return rule_on_failure();
    }
    if (seen_.own().failed_to_build() && case_.is_from_bundle) {
        Case build = case_;
        build.launch.kernel.clear();
        build.launch.arguments.clear();
        return judge_build(bench_, build);
    }
    if (const auto faulty = std::ranges::find_if(seen_.answers, &Answer::faulted);
        faulty != seen_.answers.end() && !seen_.own().counts()) {
        return conclude(
            {.outcome = undetermined,
             .observation = fmt::format("was not replayed, since on {} it {}", faulty->by, faulty->failure_phrase()),
             .reason = "One driver alone does not show that the kernel is at fault."});
    }
    if (!seen_.own().counts()) {
        const Answer& own = seen_.own();
        return conclude({.reason = "its own device " + (own.symptom ? own.failure_phrase() : own.abstention)});
    }
    if (auto unset = dependence_on_unwritten_memory()) {
        return conclude({.outcome = application_fault, .faults = {*unset}});
    }
    if (case_.has_one_result && !case_.saved.empty() && matches(seen_.own(), case_.saved.front())) {
        return conclude({.outcome = agrees});
    }
    const Answer* const program = seen_.find(Role::program);
    const bool is_repeated = program == nullptr || !seen_.mismatch(seen_.own(), *program);
    if (!seen_.rivals().empty()) {
        if (Ruling ruling = rule_on_difference(); ruling.is_faulty() || is_repeated) {
            return ruling;
        }
    }
    return is_repeated ? rule_on_agreement() : rule_on_unrepeated(*program);
}

Ruling Hearing::conclude(Ruling ruling) const {
    seen_.describe(ruling, place_);
    // A saved launch that has one result was cleared when it was saved.
    ruling.skipped = case_.has_one_result ? std::vector<SkippedCheck>() : checks_left_out(seen_.inspection);
    if (!ruling.had_witness) {
        ruling.skipped.push_back(SkippedCheck::witness);
    }
    if (place_ && ruling.observation.empty()) {
        ruling.observation = fmt::format("gives {} at element {} of {}, where {} gives {}",
                                         value_text(launch_, seen_.parameters, *place_, seen_.own()), place_->index,
                                         argument_phrase(seen_.parameters, place_->argument), rival_->by,
                                         value_text(launch_, seen_.parameters, *place_, *rival_));
    }
    return ruling;
}

Ruling Hearing::unsettled(std::string reason, std::string advice, bool is_grave) const {
    Ruling ruling{
        .outcome = undetermined, .is_grave = is_grave, .reason = std::move(reason), .advice = std::move(advice)};
    note_failure(ruling);
    return conclude(std::move(ruling));
}

void Hearing::note_failure(Ruling& ruling) const {
    if (failure_ != nullptr) {
        ruling.symptom = failure_->symptom.value_or(Symptom::crash);
        ruling.observation = failure_->failure_phrase();
        ruling.incident = failure_->incident;
    }
}

void Hearing::point_at(const Answer& rival) {
    rival_ = &rival;
    place_ = seen_.mismatch(seen_.own(), rival);
}

Ruling Hearing::hear(Launch launch, Narrowing narrowing) const {
    const Case narrower{.launch = std::move(launch), .own = case_.own, .parameters = seen_.parameters};
    return Hearing(bench_, narrower, narrowing).rule();
}

bool Hearing::needs_cutting() const {
    return seen_.inspection && !narrowing_.is_cut &&
           (seen_.inspection->answer.is_partial || seen_.inspection->answer.symptom == Symptom::hang);
}

std::optional<Ruling> Hearing::rule_on_part(const std::function<bool(const Launch&)>& shows) const {
    const double fraction = place_ ? static_cast<double>(place_->index) / static_cast<double>(place_->total) : 0;
    for (Launch& part : smaller_launches(launch_, seen_.traits.uses_groups, fraction)) {
        if (!shows(part)) {
            continue;
        }
        const std::string remark =
            fmt::format("Oclgrind is too slow for the whole launch, so this rests on a part of it: global size {}, "
                        "offset {}.",
                        join(decimals(part.global_size), " x "), join(decimals(part.offset), " x "));
        Ruling ruling = hear(std::move(part), {narrowing_.is_strict, true});
        ruling.remarks.push_back(remark);
        ruling.skipped.push_back(SkippedCheck::work_groups);
        // A kernel that asks for the launch's size may do in a part what it never does in the whole.
        const bool is_artefact = ruling.outcome == application_fault && seen_.traits.uses_launch_size;
        return is_artefact ? std::nullopt : std::optional(std::move(ruling));
    }
    return std::nullopt;
}

Ruling Hearing::rule_on_agreement() const {
    for (const Answer& answer : seen_.answers) {
        if (answer.role >= Role::unoptimised && answer.symptom == Symptom::refusal && answer.failed_to_build() &&
            !narrowing_.is_cut && !narrowing_.is_strict) {
            if (auto invalid = judge_portability(bench_, case_, answer)) {
                return *invalid;
            }
            break;
        }
    }
    Ruling ruling = conclude({.outcome = seen_.voters().empty() ? not_checked : agrees});
    if (needs_cutting() && !seen_.inspection->answer.counts() && !seen_.is_dangerous) {
        if (auto part = rule_on_part([](const Launch&) { return true; }); part && part->is_faulty()) {
            return *part;
        } else if (part && contains(part->how, "Oclgrind")) {
            ruling.how += ", and a part of it on Oclgrind";
            ruling.had_witness = true;
            ruling.skipped = part->skipped;
        }
    }
    if (ruling.outcome == not_checked) {
        ruling.reason = launch_.form == ProgramForm::binary
                            ? "it comes from a binary, which only its own driver runs, and gave the same again "
                              "there; clear or switch off the program's kernel cache"
                            : "nothing else here can run it; install Oclgrind or another driver";
    }
    return ruling;
}

Ruling Hearing::rule_on_unrepeated(const Answer& program) {
    point_at(program);
    if (seen_.traits.has_atomics) {
        return lawful("its atomic operations may come in any order");
    }
    return unsettled("The device gave the program one result and the replay another.",
                     "Look for a race in the kernel, another command that uses the same memory meanwhile, a stale "
                     "entry in the driver's kernel cache, a variable in the program's scope, or failing hardware.");
}

Ruling Hearing::rule_on_difference() {
    const Answers at_first = wide_rivals();
    if (at_first.empty()) {
        point_at(*seen_.rivals().front());
        return lawful("drivers may round differently");
    }
    point_at(*at_first.front());
    if (auto strict = rule_strictly()) {
        return *strict;
    }
    const std::string other_code = seen_.challenge();
    const Answers rivals = wide_rivals();
    if (rivals.empty()) {
        return other_code.empty() ? rule_on_agreement() : lawful("the source asks which device it is built for");
    }
    point_at(*rivals.front());
    if (const std::string cause = lawful_cause(rivals); !cause.empty()) {
        return lawful(cause);
    }
    const auto differs_too = [&](const Launch& part) {
        const Answer& rival = *rivals.back();
        const Answer here = seen_.run_own(part);
        const Answer there = rival.implementation == nullptr ? Answer{.abstention = "saved"}
                             : rival.role == Role::oclgrind  ? Inspector(*seen_.inspector).run(part, no_optimisation)
                             : rival.role == Role::witness
                                 ? bench_.replayer.run(*rival.implementation, portable(part, *case_.own))
                                 : seen_.run_own(with_option(part, no_optimisation));
        return here.counts() && there.counts() && differ_widely(here, there);
    };
    if (auto part = needs_cutting() ? rule_on_part(differs_too) : std::nullopt; part && part->is_faulty()) {
        return *part;
    }
    return rule_on_driver(rivals);
}

Ruling Hearing::rule_on_failure() {
    failure_ = seen_.own().faulted() ? &seen_.own() : &*case_.in_program;
    if (!seen_.own().faulted()) {
        return seen_.own().counts()
                   ? unsettled("It did not fail again in a fresh process.",
                               "Look for what differs in the program: memory that it has overwritten or freed, "
                               "other commands, or its limits.")
                   : unsettled("It was not run again on its own device.", "Run it again with --risky.");
    }
    const auto fails_too = [&](const Launch& part) { return seen_.run_own(part).faulted(); };
    if (needs_cutting() && seen_.own().symptom != Symptom::hang) {
        if (auto part = rule_on_part(fails_too); part && part->is_faulty()) {
            return *part;
        }
    }
    return rule_on_driver(seen_.voters());
}

Ruling judge(const Bench& bench, const Case& given) {
    return given.launch.kernel.empty() ? judge_build(bench, given) : Hearing(bench, given, {}).rule();
}

} // namespace cldoctor::verify
