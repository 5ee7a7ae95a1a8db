// Whose fault it is that a program does not build.

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include "cl/version.hpp"
#include "text/pattern.hpp"
#include "verify/ruling.hpp"
#include "verify/traits.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

Launch build_of(Launch launch) {
    launch.kernel.clear();
    launch.arguments.clear();
    return launch;
}

bool is_refused(const Answer& answer) { return answer.symptom == Symptom::refusal && answer.failed_to_build(); }

std::string language_of(const Launch& launch, const Implementation& own) {
    static const Pattern named(R"(-cl-std=CL(\d\.\d))");
    const Strings version = named.search(launch.options);
    return version.empty() ? version_text(own.claims.language) : version[1];
}

/// A feature that a log says is missing, and that the device indeed does not claim.
std::string missing_feature(const Implementation& implementation, const Launch& launch, const std::string& log) {
    static const Pattern feature(R"(\b(cl_[a-z]+_\w+|__opencl_c_\w+))");
    for (const std::string& line : split(log, "\r\n")) {
        const Strings named = contains(line, "error") ? feature.search(line.substr(0, 400)) : Strings();
        if (!named.empty() && !implementation.claims.has(named[1])) {
            return named[1];
        }
    }
    const std::string language = language_of(launch, implementation);
    const int newest = std::max(implementation.claims.language, implementation.claims.newest_language);
    const bool lacks_language =
        parse_version("OpenCL " + language).value_or(0) > newest ||
        (language == "2.0" &&
         !contains(property_value(implementation.device->properties, "CL_DEVICE_OPENCL_C_VERSION").text() +
                       property_value(implementation.device->properties, "CL_DEVICE_OPENCL_C_ALL_VERSIONS").text(),
                   "C 2."));
    return lacks_language ? "OpenCL C " + language : "";
}

/// In C99, a function that is only `inline` has no definition unless the compiler chooses to inline it.
bool lacks_external_definition(const Bench& bench, const Implementation& own, const Launch& refused,
                               const std::string& log) {
    static const Pattern unresolved("unresolved|undefined (reference|symbol)|cannot find symbol", true);
    return !unresolved.search(log.substr(0, 4096)).empty() && contains(all_text_of(refused), "inline") &&
           bench.replayer.run(own, with_prelude(refused, "#undef inline\n#define inline\n")).counts();
}

void blame_bare_inline(Ruling& ruling) {
    ruling.outcome = KernelOutcome::application_fault;
    ruling.reason = "A function that is declared only `inline` has no external definition in C99, which OpenCL C "
                    "follows. The source builds once that word is left out.";
    ruling.advice = "Declare such functions `static inline`.";
}

/// Why a compiler might rightly refuse a source that others take.
std::string doubt_about(const Launch& launch, const std::string& log, const std::vector<Answer>& accepted) {
    static const Pattern of_limits("too much|too many|exceed|out of (memory|resources)|insufficient|too large", true);
    if (has_option(launch, "-Werror")) {
        return "With -Werror, any warning stops a build, and a compiler may warn of what it likes.";
    }
    if (!of_limits.search(log.substr(0, 4096)).empty()) {
        return "The log speaks of a limit of the device.";
    }
    if (standard_options(launch.options).size() < join(split(launch.options, " \t\r\n"), " ").size()) {
        return "Some of the options are not standard, and the other compilers were not given them.";
    }
    if (const Strings conditions = device_conditions(launch); !conditions.empty()) {
        return "The source asks which device it is built for, so the other compilers may have seen other code.";
    }
    const bool all_warn =
        std::ranges::all_of(accepted, [](const Answer& answer) { return contains(answer.outcome.log, "warning"); });
    return all_warn ? "The other compilers take the source only with warnings, so it may break a rule." : "";
}

class BuildHearing {
public:
    BuildHearing(const Bench& bench, const Case& given) : bench_(bench), given_(given), own_(*given.own) {}

    Ruling rule() {
        ruling_ = {.is_of_build = true, .how = "built again on " + own_.device->id, .launch = given_.launch};
        const Answer again = bench_.replayer.run(own_, given_.launch, {.cold_cache = true});
        const Answer& shown = again.symptom || !given_.in_program ? again : *given_.in_program;
        if (!shown.symptom) {
            ruling_.outcome = again.counts() ? KernelOutcome::agrees : KernelOutcome::not_checked;
            ruling_.reason = again.abstention;
            return ruling_;
        }
        ruling_.symptom = *shown.symptom;
        ruling_.observation = shown.failure_phrase();
        ruling_.log = (given_.in_program && is_refused(again) ? *given_.in_program : shown).outcome.log;
        ruling_.incident = shown.incident;
        ruling_.outcome = KernelOutcome::undetermined;
        ruling_.table = {{own_.title(), again.symptom ? again.failure_phrase() : "built it in a fresh process"}};
        if (!again.failed_to_build()) {
            ruling_.reason = "The build did not fail again in a fresh process with an empty cache.";
            ruling_.advice = "Look for what differs in the program: its kernel cache, its limits, other threads that "
                             "build, or memory that it has overwritten.";
        } else if (is_refused(again)) {
            rule_on_refusal(again);
        } else if (given_.in_program || bench_.replayer.run(own_, given_.launch, {.cold_cache = true}).incident) {
            ruling_.outcome = KernelOutcome::driver_fault;
            ruling_.reason = "It did so again in a fresh process. A compiler may refuse a source, but not die of it.";
            find_cure(bench_, own_, &Answer::counts, ruling_);
        }
        return ruling_;
    }

private:
    void ask_other_compilers() {
        std::vector<const Implementation*> others = bench_.others_than(own_);
        if (const Implementation* oclgrind = bench_.oclgrind(own_.driver->bits)) {
            others.insert(others.begin(), oclgrind);
        }
        std::vector<Answer> answers;
        for (const Implementation* other : others) {
            answers.push_back(bench_.replayer.run(*other, portable(given_.launch, own_)));
            ruling_.how += ", " + other->device->id;
        }
        answers.insert(answers.end(), given_.saved.begin(), given_.saved.end());
        for (Answer& answer : answers) {
            const std::string lacking =
                is_refused(answer) ? missing_feature(*answer.implementation, given_.launch, answer.outcome.log) : "";
            ruling_.table.emplace_back(answer.by, answer.counts()      ? "builds it"
                                                  : !lacking.empty()   ? "lacks " + lacking
                                                  : is_refused(answer) ? "refuses it"
                                                  : answer.symptom     ? answer.failure_phrase()
                                                                       : answer.abstention);
            answer.role = Role::witness;
            if (answer.family != own_.family && lacking.empty() && (answer.counts() || is_refused(answer))) {
                (answer.counts() ? ruling_.answers : refusals_).push_back(std::move(answer));
                ruling_.had_witness = true;
            }
        }
    }

    void rule_on_refusal(const Answer& again) {
        const Launch& launch = given_.launch;
        const std::string language = "OpenCL C " + language_of(launch, own_);
        ask_other_compilers();
        find_cure(bench_, own_, &Answer::counts, ruling_);
        const bool naming_cures = ruling_.cure && contains(ruling_.cure->advice, "with -cl-std");
        const std::string lacking = missing_feature(own_, launch, again.outcome.log);
        const std::string doubt = doubt_about(launch, again.outcome.log, ruling_.answers);
        if (naming_cures) {
            ruling_.outcome = KernelOutcome::driver_fault;
            ruling_.reason = fmt::format("With no -cl-std the language is {}, and the driver itself builds the source "
                                         "once that version is named.",
                                         language);
        } else if (lacks_external_definition(bench_, own_, launch, again.outcome.log)) {
            blame_bare_inline(ruling_);
        } else if (!lacking.empty()) {
            ruling_.outcome = KernelOutcome::application_fault;
            ruling_.reason = fmt::format("The source needs {}, which the device does not claim.", lacking);
            ruling_.advice = "Have the program check for that first, or use a device that has it.";
        } else if (ruling_.answers.empty() && !refusals_.empty()) {
            ruling_.outcome = KernelOutcome::application_fault;
            ruling_.reason = fmt::format("Every other compiler here refuses it too, as {}.", language);
            ruling_.advice = "Correct what the log says. If the source needs a later version of OpenCL C, name that "
                             "with -cl-std.";
        } else if (!ruling_.answers.empty() && refusals_.empty() && doubt.empty()) {
            ruling_.outcome = KernelOutcome::driver_fault;
            ruling_.reason = fmt::format("Every other compiler here builds it, as {}.", language);
        } else {
            ruling_.reason = ruling_.answers.empty() ? "No other compiler here could try it."
                             : !refusals_.empty()    ? "The other compilers disagree on whether it is valid."
                                                     : doubt;
            ruling_.advice = ruling_.answers.empty() ? "" : "Hold what the log says against the specification.";
        }
    }

    const Bench& bench_;
    const Case& given_;
    const Implementation& own_;
    Ruling ruling_;
    std::vector<Answer> refusals_;
};

} // namespace

Ruling judge_build(const Bench& bench, const Case& given) { return BuildHearing(bench, given).rule(); }

std::optional<Ruling> judge_portability(const Bench& bench, const Case& given, const Answer& refusal) {
    const Implementation& own = *given.own;
    const Launch build = build_of(given.launch);
    Ruling ruling{.outcome = KernelOutcome::application_fault,
                  .symptom = Symptom::refusal,
                  .is_of_build = true,
                  .is_grave = false,
                  .observation = "builds here, but is not valid",
                  .table = {{own.title(), "builds it"}, {refusal.by, "refuses it"}},
                  .log = refusal.outcome.log,
                  .how = "built on " + own.device->id,
                  .had_witness = true,
                  .launch = build};
    if (refusal.role == Role::unoptimised) {
        blame_bare_inline(ruling);
        return lacks_external_definition(bench, own, with_option(build, no_optimisation), refusal.outcome.log)
                   ? std::optional(ruling)
                   : std::nullopt;
    }
    const std::string named = compiler::language_option(own.claims.language);
    if (has_option(build, "-cl-std=") || !is_refused(bench.replayer.run(own, with_option(build, named)))) {
        return std::nullopt;
    }
    ruling.reason = fmt::format("With no -cl-std the language is OpenCL C {}. This driver takes more than that, and "
                                "refuses the source itself with {}.",
                                version_text(own.claims.language), named);
    ruling.advice = "Correct what the log says, or name the version of OpenCL C that the source needs with -cl-std.";
    return ruling;
}

} // namespace cldoctor::verify
