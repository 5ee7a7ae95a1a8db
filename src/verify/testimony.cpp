#include "verify/testimony.hpp"

#include <fmt/core.h>

#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

/// A kernel that writes whether each condition holds.
Launch conditions_launch(const Launch& launch, const Strings& conditions) {
    std::string source = "kernel void work(global uchar *out) {\n";
    for (std::size_t index = 0; index < conditions.size(); ++index) {
        source += fmt::format("#if {}\n  out[{}] = 1;\n#endif\n", conditions[index], index);
    }
    return {.source = source + "}\n",
            .options = launch.options,
            .global_size = {1},
            .arguments = {{.bytes = std::string(conditions.size(), '\0'), .read_back = true}}};
}

/// In the program, other commands may lawfully write to other parts of a launch's buffers, and unwritten memory holds
/// anything. So where a replay changed nothing, the program's outputs are made to match it.
void keep_only_kernels_writes(const Launch& launch, const Strings& replayed, Strings& outputs) {
    std::size_t output = 0;
    for (const LaunchArgument& argument : launch.arguments) {
        if (!argument.read_back) {
            continue;
        }
        std::string& got = outputs[output];
        const std::string& again = replayed[output++];
        if (got == again) {
            continue;
        }
        const auto restore = [&](std::size_t start, std::size_t size) {
            if (again.compare(start, size, argument.bytes, start, size) == 0) {
                got.replace(start, size, argument.bytes, start, size);
            }
        };
        for (std::size_t word = 0; word < argument.bytes.size(); word += 4) {
            restore(word, 4);
        }
        for (const ByteRange& gap : argument.unwritten) {
            for (std::size_t byte = gap.start; byte < gap.start + gap.size; ++byte) {
                restore(byte, 1);
            }
        }
    }
}

} // namespace

Testimony::Testimony(const Bench& bench, const Case& given)
    : parameters(given.parameters), bench_(bench), case_(given) {
    if (const Implementation* oclgrind = bench.oclgrind(given.own->driver->bits);
        oclgrind != nullptr && given.launch.form == ProgramForm::source) {
        inspection = inspector.emplace(bench.replayer, *oclgrind, *given.own).inspect(given.launch);
        parameters = inspection->answer.outcome.parameters.empty() ? parameters : inspection->answer.outcome.parameters;
    }
    traits = traits_of(given.launch, inspection && inspection->answer.counts() ? inspection->executed : Strings());
    const bool is_cleared = inspection ? inspection->clears() : given.has_one_result;
    is_dangerous =
        given.is_from_bundle ? !is_cleared && !given.has_one_result : given.in_program && given.in_program->faulted();
}

Answer Testimony::run(const Implementation& implementation, const Launch& launch, Role role) {
    Answer answer{.by = implementation.title(), .family = implementation.family, .implementation = &implementation};
    if (is_dangerous && !implementation.is_safe() && !bench_.risky) {
        answer.abstention = "was spared, since the launch may fault; --risky runs it";
    } else {
        answer = bench_.replayer.run(implementation, launch, {.seconds = role == Role::own ? 0 : longest_witness_call});
    }
    answer.role = role;
    is_dangerous = is_dangerous || answer.faulted();
    if (parameters.empty() || parameters.front().name.empty()) {
        parameters = answer.outcome.parameters;
    }
    return answer;
}

Answer Testimony::run_own(const Launch& launch) const { return bench_.replayer.run(*case_.own, launch); }

void Testimony::gather() {
    const Implementation& own = *case_.own;
    const Launch& launch = case_.launch;
    const bool is_binary = launch.form == ProgramForm::binary;
    std::vector<const Implementation*> others =
        is_binary ? std::vector<const Implementation*>() : bench_.others_than(own);
    const auto run_others = [&](bool safe) {
        for (const Implementation* other : others) {
            if (other->is_safe() == safe) {
                answers.push_back(run(*other, portable(launch, own),
                                      other->family == own.family ? Role::other_version : Role::witness));
            }
        }
    };
    run_others(true);
    answers.push_front(run(own, launch, Role::own));
    if (!is_binary && !has_option(launch, no_optimisation)) {
        answers.push_back(
            run(own, with_option(with_option(launch, no_optimisation), "-cl-kernel-arg-info"), Role::unoptimised));
        answers.back().by += ", unoptimised";
    }
    run_others(false);
    if (inspection) {
        Answer& answer = answers.emplace_back(inspection->answer);
        answer.role = own.is_oclgrind() ? Role::other_version : Role::oclgrind;
        if (answer.is_partial && traits.has_atomics && answer.counts()) {
            answer.abstention = "ran only two work-groups, whose atomic updates are not all";
        }
    }
    for (const Answer& saved : case_.saved) {
        if (std::ranges::none_of(answers, [&](const Answer& here) {
                return here.is_independent() && here.family == saved.family && here.counts() && !here.is_partial;
            })) {
            Answer& answer = answers.emplace_back(saved);
            answer.role = saved.family == own.family && saved.is_independent() ? Role::other_version : saved.role;
        }
    }
    if (case_.in_program) {
        Answer& answer = answers.emplace_back(*case_.in_program);
        if (answer.counts() && answers.front().counts()) {
            keep_only_kernels_writes(launch, answers.front().outcome.outputs, answer.outcome.outputs);
        }
    }
}

Strings Testimony::wrong_functions(const Implementation& implementation) const {
    Strings wrong = bench_.replayer.wrong_functions(implementation, traits.functions);
    std::erase_if(wrong, [&](const std::string& construct) {
        return construct.ends_with("third dimension") &&
               !may_ask_past_third_dimension(case_.launch, split(construct, " ").front());
    });
    return wrong;
}

std::string Testimony::challenge() {
    const Strings conditions = device_conditions(case_.launch);
    const Launch asking = conditions_launch(case_.launch, conditions);
    const Answer here = conditions.empty() ? Answer() : run_own(asking);
    std::string telling;
    for (Answer& answer : answers) {
        if (!answer.is_independent() || !answer.counts() || answer.implementation == nullptr) {
            continue;
        }
        if (const Strings wrong = wrong_functions(*answer.implementation); !wrong.empty()) {
            answer.abstention = "abstains, since it gets " + listed(wrong) + " wrong";
            continue;
        }
        if (conditions.empty()) {
            continue;
        }
        const Answer there = bench_.replayer.run(*answer.implementation, portable(asking, *case_.own));
        if (!here.counts() || !there.counts() || here.outcome.outputs != there.outcome.outputs) {
            answer.abstention = "abstains, since the source may give it other code";
            telling = answer.by;
        }
    }
    return telling;
}

std::optional<Mismatch> Testimony::mismatch(const Answer& one, const Answer& other) const {
    const auto is_kept = [&](const Answer& answer) {
        return std::ranges::any_of(answers, [&](const Answer& each) { return &each == &answer; });
    };
    if (!is_kept(one) || !is_kept(other)) {
        return mismatch_between(case_.launch, parameters, one, other);
    }
    const auto [entry, is_new] = compared_.try_emplace({&one, &other});
    return is_new ? entry->second = mismatch_between(case_.launch, parameters, one, other) : entry->second;
}

const Answer* Testimony::find(Role role) const {
    const auto found =
        std::ranges::find_if(answers, [&](const Answer& answer) { return answer.role == role && answer.counts(); });
    return found != answers.end() ? &*found : nullptr;
}

Answers Testimony::voters() const {
    Answers found;
    for (const Role role : {Role::oclgrind, Role::witness, Role::unoptimised}) {
        for (const Answer& answer : answers) {
            if (answer.role == role && answer.counts() && !answer.faulted()) {
                found.push_back(&answer);
            }
        }
    }
    return found;
}

Answers Testimony::rivals() const {
    Answers found = voters();
    std::erase_if(found, [&](const Answer* voter) { return !mismatch(own(), *voter); });
    return found;
}

std::string Testimony::cell_for(const Answer& answer, const std::optional<Mismatch>& place) const {
    if (answer.symptom == Symptom::hang && answer.role > Role::program) {
        return "ran out of time";
    }
    if (answer.symptom || answer.faulted()) {
        return answer.failure_phrase();
    }
    Strings parts;
    if (place && !answer.outcome.outputs.empty()) {
        const auto differs = own().counts() ? mismatch(own(), answer) : std::nullopt;
        if (!answer.is_partial || (differs && differs->index == place->index)) {
            parts.push_back(value_text(case_.launch, parameters, *place, answer));
        }
        if (&answer != &own() && answer.abstention.empty()) {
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

void Testimony::describe(Ruling& ruling, const std::optional<Mismatch>& place) const {
    Strings used;
    std::vector<const Answer*> in_order;
    std::ranges::transform(answers, std::back_inserter(in_order), [](const Answer& answer) { return &answer; });
    std::ranges::stable_sort(in_order, {}, &Answer::role);
    for (const Answer* answer : in_order) {
        ruling.table.emplace_back(answer->by, cell_for(*answer, place));
        if (answer->counts() && answer->role != Role::program && answer->role != Role::oclgrind) {
            used.push_back(answer->implementation == nullptr   ? "saved answers"
                           : answer->role == Role::unoptimised ? "its unoptimised build"
                                                               : answer->implementation->device->id);
        }
    }
    used.erase(std::unique(used.begin(), used.end()), used.end());
    if (inspection && (inspection->answer.counts() || inspection->found_undefined())) {
        Strings limits = inspection->answer.is_partial ? Strings{"first and last work-groups"} : Strings();
        if (!inspection->left_out.empty()) {
            limits.push_back("no check of " + join(inspection->left_out, " or "));
        }
        used.push_back(limits.empty() ? "Oclgrind" : fmt::format("Oclgrind ({})", join(limits, ", ")));
        std::ranges::copy_if(
            inspection->faults, std::back_inserter(ruling.faults),
            [](const trace::KernelFault& fault) { return fault.kind != trace::KernelFaultKind::oclgrind_failed; });
    }
    ruling.how = used.empty() ? "" : "replayed on " + listed(used, used.size());
    for (const Answer& answer : answers) {
        ruling.how +=
            answer.abstention.starts_with("abstains") ? fmt::format("; {} {}", answer.by, answer.abstention) : "";
    }
    ruling.had_witness =
        std::ranges::any_of(
            answers, [](const Answer& answer) { return answer.is_independent() && !answer.outcome.outputs.empty(); }) ||
        std::ranges::any_of(voters(), &Answer::is_independent) || !ruling.faults.empty();
    ruling.parameters = parameters;
    ruling.may_fault = is_dangerous;
    if (ruling.is_faulty()) {
        ruling.launch = case_.launch;
        Answers kept = voters();
        std::erase_if(kept, [&](const Answer* voter) {
            return voter->is_partial || (!voter->is_independent() && own().counts() && !mismatch(own(), *voter));
        });
        std::ranges::stable_partition(kept,
                                      [&](const Answer* voter) { return !own().counts() || mismatch(own(), *voter); });
        std::ranges::transform(kept, std::back_inserter(ruling.answers), [](const Answer* voter) { return *voter; });
    }
}

} // namespace cldoctor::verify
