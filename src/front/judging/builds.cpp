// Whose fault it is that a program does not build.

#include <fmt/core.h>

#include "front/judging/conclusion.hpp"
#include "front/judging/traits.hpp"
#include "front/judging/variants.hpp"
#include "opencl/version.hpp"
#include "text/pattern.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

constexpr const char* bare_inline_reason =
    "A function that is declared only `inline` has no external definition in C99, "
    "which OpenCL C follows. The source builds once that word is left out.";
constexpr const char* bare_inline_advice = "Declare such functions `static inline`.";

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
        const Strings named = contains(line, "error") ? feature.search(line) : Strings();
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

/// An extension that a preprocessed source enables, and that the device does not claim.
std::string unclaimed_extension(const Launch& launch, const compiler::DeviceClaims& claims) {
    const std::string text = all_text_of(launch);
    for (const Tokens& line : token_lines(text)) {
        if (line.size() == 7 && directive_of(line) == "pragma" && line[3] == "EXTENSION" && line[6] == "enable" &&
            line[4] != "all" && !claims.has(std::string(line[4]))) {
            return std::string(line[4]);
        }
    }
    return "";
}

/// In C99, a function that is only `inline` has no definition unless the compiler chooses to inline it.
bool lacks_external_definition(const ReplayDevices& devices, const Implementation& own, const Launch& refused,
                               const std::string& log) {
    static const Pattern unresolved("unresolved|undefined (reference|symbol)|cannot find symbol", true);
    return !unresolved.search(log).empty() && has_token(all_text_of(refused), "inline") &&
           devices.runner.run(own, with_prelude(refused, "#undef inline\n#define inline\n")).counts();
}

class BuildGatherer {
public:
    BuildGatherer(const ReplayDevices& devices, const GivenLaunch& given)
        : devices_(devices), given_(given), own_(*given.own), launch_(given.launch) {}

    Conclusion conclude() {
        conclusion_.is_of_build = true;
        conclusion_.how = "built again on " + own_.device->id;
        conclusion_.launch = launch_;
        gather();
        static_cast<Verdict&>(conclusion_) = decide(evidence_);
        put_into_words();
        return conclusion_;
    }

private:
    void gather() {
        using enum BuildEvidence::Result;
        const Answer again = devices_.runner.run(own_, launch_, {.cold_cache = true});
        const Answer& shown = again.symptom || !given_.in_program ? again : *given_.in_program;
        if (!shown.symptom) {
            evidence_.result = again.counts() ? built : not_tried;
            conclusion_.reason = again.abstention;
            return;
        }
        conclusion_.symptom = *shown.symptom;
        conclusion_.observation = shown.failure_phrase();
        conclusion_.log = (given_.in_program && is_refused(again) ? *given_.in_program : shown).outcome.log;
        conclusion_.incident = shown.incident;
        conclusion_.table = {{own_.title(), again.symptom    ? again.failure_phrase()
                                            : again.counts() ? "built it in a fresh process"
                                                             : again.abstention}};
        evidence_.result = failed_once;
        if (is_refused(again)) {
            evidence_.result = refused;
            gather_on_refusal(again);
        } else if (again.failed_to_build() &&
                   (given_.in_program || devices_.runner.run(own_, launch_, {.cold_cache = true}).incident)) {
            evidence_.result = died;
            conclusion_.stack_size =
                again.symptom == Symptom::crash ? stack_that_cures(devices_, own_, launch_, &Answer::counts) : 0;
            evidence_.cured_by_larger_stack = conclusion_.stack_size != 0;
            if (!evidence_.cured_by_larger_stack) {
                find_cure(devices_, own_, launch_, &Answer::counts, conclusion_);
            }
        }
    }

    void ask_other_compilers(const Launch& launch) {
        std::vector<const Implementation*> others = devices_.others_than(own_);
        if (const Implementation* oclgrind = devices_.oclgrind(own_.driver->bits)) {
            others.insert(others.begin(), oclgrind);
        }
        std::vector<Answer> answers;
        for (const Implementation* other : others) {
            answers.push_back(devices_.runner.run(*other, portable(launch, own_)));
            conclusion_.how += ", " + other->device->id;
        }
        answers.insert(answers.end(), given_.saved.begin(), given_.saved.end());
        for (Answer& answer : answers) {
            const std::string lacking =
                is_refused(answer) ? missing_feature(*answer.implementation, launch, answer.outcome.log) : "";
            conclusion_.table.emplace_back(answer.by, answer.counts()      ? "builds it"
                                                      : !lacking.empty()   ? "lacks " + lacking
                                                      : is_refused(answer) ? "refuses it"
                                                      : answer.symptom     ? answer.failure_phrase()
                                                                           : answer.abstention);
            answer.role = Role::witness;
            if (answer.family != own_.family && lacking.empty() && (answer.counts() || is_refused(answer))) {
                ++(answer.counts() ? evidence_.accepting : evidence_.refusing);
                conclusion_.had_witness = true;
                if (answer.counts()) {
                    conclusion_.answers.push_back(std::move(answer));
                }
            }
        }
    }

    /// Notes a feature that the source needs and the device does not claim. Throws NoModel.
    void check_against_claims(const Launch& preprocessed) {
        lacking_ = lacking_.empty() ? unclaimed_extension(preprocessed, own_.claims) : lacking_;
        try {
            kernel_model::read_functions(preprocessed, own_.claims, kernel_model::Features::claimed);
        } catch (const kernel_model::NoModel& refusal) {
            if (refusal.cause != kernel_model::NoModel::Cause::refused) {
                throw;
            }
            kernel_model::read_functions(preprocessed, own_.claims, kernel_model::Features::all);
            lacking_ = lacking_.empty() ? "an optional feature" : lacking_;
        }
    }

    /// Why a compiler might rightly refuse a source that others take.
    [[nodiscard]] std::string doubt_about(const std::string& log) const {
        static const Pattern of_limits("too much|too many|exceed|out of (memory|resources)|insufficient|too large",
                                       true);
        if (has_option(launch_, "-Werror")) {
            return "With -Werror, any warning stops a build, and a compiler may warn of what it likes.";
        }
        if (!of_limits.search(log).empty()) {
            return "The log speaks of a limit of the device.";
        }
        if (standard_options(launch_.options).size() < join(split(launch_.options, " \t\r\n"), " ").size()) {
            return "Some of the options are not standard, and the other compilers were not given them.";
        }
        if (no_model_ && (given_.saved.empty() || no_model_->cause != kernel_model::NoModel::Cause::no_clang)) {
            return fmt::format("It is not known whether the source uses only what the device claims, since {}.",
                               no_model_->what());
        }
        const bool all_warn = std::ranges::all_of(
            conclusion_.answers, [](const Answer& answer) { return contains(answer.outcome.log, "warning"); });
        return all_warn ? "The other compilers take the source only with warnings, so it may break a rule." : "";
    }

    void gather_on_refusal(const Answer& again) {
        lacking_ = missing_feature(own_, launch_, again.outcome.log);
        Launch for_others = launch_;
        try {
            const kernel_model::Program program = devices_.models.preprocessed(launch_, own_);
            for_others = program.asks_about_device ? program.launch : launch_;
            check_against_claims(program.launch);
        } catch (const kernel_model::NoModel& obstacle) {
            no_model_ = obstacle;
        }
        ask_other_compilers(for_others);
        evidence_.cured_by_naming_language = find_cure(devices_, own_, launch_, &Answer::counts, conclusion_) ==
                                             compiler::language_option(own_.claims.language);
        evidence_.relies_on_bare_inline = !evidence_.cured_by_naming_language &&
                                          lacks_external_definition(devices_, own_, launch_, again.outcome.log);
        evidence_.needs_unclaimed_feature = !lacking_.empty();
        doubt_ = doubt_about(again.outcome.log);
        evidence_.may_be_lawful = !doubt_.empty();
    }

    void put_into_words() {
        const std::string language = "OpenCL C " + language_of(launch_, own_);
        const std::string read_the_log = "Read the log, and check what it names against the OpenCL C specification.";
        const std::map<Basis, std::pair<std::string, std::string>> words{
            {Basis::not_repeated,
             {"The build did not fail again in a fresh process with an empty cache.",
              "Look for what differs in the program: its kernel cache, its limits, other threads that build, or memory "
              "that it has overwritten."}},
            {Basis::small_stack, {fmt::format("It builds with a stack of {}.", size_text(conclusion_.stack_size)), ""}},
            {Basis::compiler_died,
             {"It did so again in a fresh process. A compiler may refuse a source, but not die of it.", ""}},
            {Basis::naming_cures,
             {fmt::format("With no -cl-std the language is {}, and the driver itself builds the source once that "
                          "version is named.",
                          language),
              ""}},
            {Basis::bare_inline, {bare_inline_reason, bare_inline_advice}},
            {Basis::unclaimed_feature,
             {fmt::format("The source needs {}, which the device does not claim.", lacking_),
              "Have the program check for that first, or use a device that has it."}},
            {Basis::all_refuse,
             {fmt::format("Every other compiler here refuses it too, as {}.", language),
              "Correct what the log says. If the source needs a later version of OpenCL C, name that with -cl-std."}},
            {Basis::all_accept,
             {fmt::format("It uses only what the device claims, and every other compiler here builds it, as {}.",
                          language),
              ""}},
            {Basis::no_other_compiler, {"No other compiler here could try it.", ""}},
            {Basis::compilers_disagree, {"The other compilers disagree on whether it is valid.", read_the_log}},
            {Basis::doubt,
             {doubt_, no_model_ && no_model_->cause == kernel_model::NoModel::Cause::no_clang ? advice_for(*no_model_)
                                                                                              : read_the_log}}};
        if (const auto found = words.find(conclusion_.basis); found != words.end()) {
            std::tie(conclusion_.reason, conclusion_.advice) = found->second;
        }
    }

    const ReplayDevices& devices_;
    const GivenLaunch& given_;
    const Implementation& own_;
    const Launch& launch_;
    BuildEvidence evidence_;
    Conclusion conclusion_;
    std::optional<kernel_model::NoModel> no_model_;
    std::string lacking_;
    std::string doubt_;
};

} // namespace

Conclusion judge_build(const ReplayDevices& devices, const GivenLaunch& given) {
    return BuildGatherer(devices, given).conclude();
}

std::optional<Conclusion> judge_portability(const ReplayDevices& devices, const GivenLaunch& given,
                                            const Answer& refusal) {
    const Implementation& own = *given.own;
    const Launch build = build_of(given.launch);
    const bool is_unoptimised = refusal.role == Role::unoptimised;
    const std::string named = compiler::language_option(own.claims.language);
    if (is_unoptimised
            ? !lacks_external_definition(devices, own, with_option(build, no_optimisation), refusal.outcome.log)
            : has_option(build, "-cl-std=") || !is_refused(devices.runner.run(own, with_option(build, named)))) {
        return std::nullopt;
    }
    Conclusion conclusion{
        {KernelOutcome::application_fault, is_unoptimised ? Basis::bare_inline : Basis::all_refuse, Severity::warning},
        Symptom::refusal,
        true,
        "builds here, but is not valid"};
    conclusion.reason = is_unoptimised
                            ? bare_inline_reason
                            : fmt::format("With no -cl-std the language is OpenCL C {}. This driver takes more "
                                          "than that, and refuses the source itself with {}.",
                                          version_text(own.claims.language), named);
    conclusion.advice =
        is_unoptimised
            ? bare_inline_advice
            : "Correct what the log says, or name the version of OpenCL C that the source needs with -cl-std.";
    conclusion.table = {{own.title(), "builds it"}, {refusal.by, "refuses it"}};
    conclusion.log = refusal.outcome.log;
    conclusion.how = "built on " + own.device->id;
    conclusion.had_witness = true;
    conclusion.launch = build;
    return conclusion;
}

} // namespace cldoctor::verify
