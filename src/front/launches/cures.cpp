#include "front/launches/cures.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "front/harness/parallel.hpp"
#include "text/tokens.hpp"

namespace cldoctor::compiler {
namespace {

constexpr const char* pocl_platform = "Portable Computing Language";

struct DriverSwitch {
    const char* platform; ///< The start of CL_PLATFORM_NAME.
    const char* variable;
    const char* value;
    const char* effect;
    bool only_with_barriers;
};

// A version that lacks a switch ignores it, and the try then fails.
constexpr std::array driver_switches{
    DriverSwitch{pocl_platform, "POCL_PREGION_VALUE_REMAT", "0",
                 "Stop PoCL from computing values again after a barrier", true},
    DriverSwitch{pocl_platform, "POCL_WORK_GROUP_METHOD", "cbs", "Have PoCL compile barriers by its other method",
                 true},
    DriverSwitch{pocl_platform, "POCL_WORK_GROUP_METHOD", "loops", "Stop PoCL from vectorising work-items", false},
    DriverSwitch{"Intel(R) OpenCL", "CL_CONFIG_USE_VECTORIZER", "false", "Turn off the driver's vectoriser", false},
};

/// Variables whose text a driver adds to the options of every build, by the start of CL_PLATFORM_NAME.
constexpr std::array<std::pair<const char*, const char*>, 4> option_variables{
    {{pocl_platform, "POCL_EXTRA_BUILD_FLAGS"},
     {"AMD Accelerated", "AMD_OCL_BUILD_OPTIONS_APPEND"},
     {"Clover", "CLOVER_EXTRA_BUILD_OPTIONS"},
     {"Oclgrind", "OCLGRIND_BUILD_OPTIONS"}}};

/// A header or another unit may hold them, and a binary may hold anything.
bool may_have_barriers(const Launch& launch) {
    return launch.form != ProgramForm::source || !launch.headers.empty() || !launch.other_units.empty() ||
           has_token(launch.source, "barrier") || has_token(launch.source, "work_group_barrier");
}

void add_option_candidates(const Platform& target, const Launch& launch, const std::string& option,
                           const std::string& cost, std::vector<CureCandidate>& candidates) {
    if (contains(launch.options, option.substr(0, option.find('=')))) {
        return;
    }
    const std::string advice = fmt::format("Build with {}{}.", option, cost);
    for (const auto& [platform, variable] : option_variables) {
        if (target.name.starts_with(platform)) {
            const std::string value = join(split(system::variable(variable).value_or("") + " " + option, " "), " ");
            candidates.push_back({option, {advice, {{variable, value}}}, launch.options});
        }
    }
    candidates.push_back({option, {advice}, launch.options + (launch.options.empty() ? "" : " ") + option});
}

std::vector<CureCandidate> candidates_for(const Runner& runner, const FailedTest& failed) {
    if (failed.test.control_options) {
        return {{"control", {failed.test.control_advice}, *failed.test.control_options}};
    }
    return cure_candidates(runner.platform, runner.claims, failed.test.launch, failed.failure.symptom);
}

} // namespace

std::vector<CureCandidate> cure_candidates(const Platform& platform, const DeviceClaims& claims, const Launch& launch,
                                           Symptom symptom) {
    std::vector<CureCandidate> candidates;
    if (symptom == Symptom::refusal && contains(launch.options, "-I\"")) {
        candidates.push_back({"unquoted",
                              {"Give -I its folder without quotes."},
                              boost::replace_all_copy(launch.options, std::string("-I\"") + header_folder + "\"",
                                                      std::string("-I ") + header_folder)});
    }
    for (const std::string& option : split(launch.options, " ")) {
        // Without a macro or a folder it would be another program.
        if (option.starts_with('-') && !option.starts_with("-cl-std") && !option.starts_with("-D") &&
            !option.starts_with("-I")) {
            Strings others = split(launch.options, " ");
            std::erase(others, option);
            candidates.push_back({"no " + option, {fmt::format("Build without {}.", option)}, join(others, " ")});
        }
    }
    if (symptom == Symptom::refusal) {
        add_option_candidates(platform, launch, language_option(claims.language), "", candidates);
    }
    for (const DriverSwitch& each : driver_switches) {
        if (platform.name.starts_with(each.platform) && symptom != Symptom::refusal &&
            (!each.only_with_barriers || may_have_barriers(launch))) {
            candidates.push_back({fmt::format("{}={}", each.variable, each.value),
                                  {fmt::format("{}.", each.effect), {{each.variable, each.value}}, true},
                                  launch.options});
        }
    }
    add_option_candidates(platform, launch, "-cl-opt-disable", ", which makes kernels slower", candidates);
    for (CureCandidate& candidate : candidates) {
        // PoCL's cache does not know of every switch, and would hand out the wrong kernel again.
        if (platform.name == pocl_platform && candidate.cure.is_switch) {
            candidate.cure.variables["POCL_KERNEL_CACHE"] = "0";
        }
    }
    return candidates;
}

system::VariableChanges changes_of(const KernelCure& cure) { return {cure.variables.begin(), cure.variables.end()}; }

void try_cures(Runner& runner, std::vector<FailedTest>& failed) {
    std::vector<std::vector<CureCandidate>> candidates;
    // Those that set the same variables can share a worker.
    std::map<system::VariableChanges, std::vector<std::pair<const KernelTest*, CureCandidate*>>> by_variables;
    candidates.reserve(failed.size());
    for (const FailedTest& each : failed) {
        for (CureCandidate& candidate : candidates.emplace_back(candidates_for(runner, each))) {
            by_variables[changes_of(candidate.cure)].emplace_back(&each.test, &candidate);
        }
    }
    const bool hurried =
        std::ranges::all_of(failed, [](const FailedTest& each) { return each.failure.symptom == Symptom::hang; });
    const auto try_together = [&](const auto& group) {
        std::vector<KernelTest> tests;
        for (const auto& [test, candidate] : group.second) {
            tests.emplace_back(*test).launch.options = candidate->options;
        }
        runner.show("trying cures for " + tests.front().construct);
        const std::vector<Verdict> verdicts = runner.run(tests, {group.first, hurried});
        for (std::size_t index = 0; index < tests.size(); ++index) {
            group.second[index].second->cure.verified = verdicts[index].passed();
        }
    };
    for_each_in_parallel(by_variables, try_together, runner.lanes());
    for (std::size_t index = 0; index < failed.size(); ++index) {
        Strings tried;
        Strings worked;
        for (const CureCandidate& candidate : candidates[index]) {
            add_once(tried, candidate.name);
            if (candidate.cure.verified && !includes(worked, candidate.name)) {
                worked.push_back(candidate.name);
                failed[index].failure.cures.push_back(candidate.cure);
            }
        }
        failed[index].failure.cures_tried = tried.size();
    }
}

void recall_cure(const Runner& runner, FailedTest& failed, const std::string& name) {
    for (const CureCandidate& candidate : candidates_for(runner, failed)) {
        if (!name.empty() && candidate.name.starts_with(name)) {
            failed.failure.cures = {candidate.cure};
            return;
        }
    }
}

} // namespace cldoctor::compiler
