#include "compiler/examination.hpp"

#include <cfenv>
#include <limits>

#include <fmt/core.h>

#include "cl/version.hpp"
#include "compiler/cures.hpp"
#include "compiler/probe.hpp"
#include "compiler/statements.hpp"
#include "harness/parallel.hpp"
#include "harness/queries.hpp"
#include "harness/results.hpp"

namespace cldoctor::compiler {
namespace {

void take_failure(Result& result, const KernelFailure& kernel) {
    result.status = kernel.symptom == Symptom::crash  ? Status::crash
                    : kernel.symptom == Symptom::hang ? Status::hang
                                                      : Status::fail;
    result.incident = kernel.incident;
    result.tally = {2, 2};
    if (kernel.symptom == Symptom::wrong_result) {
        result.failure = {Fault::wrong_result, "clEnqueueNDRangeKernel",
                          fmt::format("{} for {}", kernel.expected, kernel.place), kernel.actual};
    } else if (kernel.symptom == Symptom::refusal) {
        result.failure = {Fault::refused, kernel.call, kernel.expected, kernel.actual, kernel.log};
    }
}

/// One probe's tests are `count` of all, from `first` on.
struct Share {
    Result result;
    std::size_t first = 0;
    std::size_t count = 0;
};

class CompilerExamination {
public:
    CompilerExamination(Runner& runner, const CompilerScope& scope) : runner_(runner), scope_(scope) {}

    std::vector<Result> run() {
        // A new thread on Windows computes a long double with the precision of a double.
        (void)std::fesetenv(FE_DFL_ENV);
        std::vector<Share> shares;
        for (const ProbeInfo& info : scope_.probes) {
            if (const CompilerProbe* probe = find_compiler_probe(info.id)) {
                shares.push_back(prepare(*probe));
            }
        }
        verdicts_ = runner_.run_spread(tests_);
        for_each_in_parallel(
            shares, [&](Share& share) { settle(share); }, runner_.lanes());
        std::vector<Result> results;
        for (Share& share : shares) {
            if (share.result.probe == random_kernels_probe && share.result.status == Status::pass) {
                search(share.result);
            }
            results.push_back(std::move(share.result));
        }
        return results;
    }

private:
    [[nodiscard]] std::string broken_step_of(const KernelTest& test) const {
        const bool has_image =
            std::ranges::count(test.launch.arguments, ArgumentKind::image, &LaunchArgument::kind) > 0;
        for (const auto& [step, probe] : scope_.broken) {
            if (step <= BasicStep::kernel || (step == BasicStep::image && has_image) ||
                (step == BasicStep::build_options && !test.launch.options.empty())) {
                return probe;
            }
        }
        return "";
    }

    Share prepare(const CompilerProbe& probe) {
        const DeviceClaims& claims = runner_.claims;
        Share share{{.probe = probe.info.id, .status = Status::pass, .tier = probe.info.tier}, tests_.size()};
        try {
            need(claims.compiler, "a compiler");
            need(claims.language >= probe.info.since, "OpenCL C " + version_text(probe.info.since));
            need(claims.little_endian, "little-endian memory, which these probes assume");
            Tests tests = probe.make(claims);
            std::erase_if(tests, [&](const KernelTest& test) { return !claims.fits(test.launch.local_size); });
            need(!tests.empty(), "work-groups as large as this probe uses");
            std::string broken;
            for (KernelTest& test : tests) {
                if (const std::string shown_by = broken_step_of(test); shown_by.empty()) {
                    tests_.push_back(std::move(test));
                    ++share.count;
                } else {
                    broken = shown_by;
                }
            }
            if (share.count == 0) {
                share.result.status = Status::skipped;
                share.result.reason = fmt::format("it relies on what {} has shown to fail", broken);
            }
        } catch (const Unsupported& unsupported) {
            share.result.status = Status::unsupported;
            share.result.reason = "the device does not claim " + unsupported.feature;
        }
        return share;
    }

    /// If even this kernel fails, the fault is not in any construct.
    std::optional<KernelFailure> failure_of_simplest_kernel() {
        std::call_once(simplest_tried_, [&] {
            const KernelTest test =
                test_of_words("any kernel", "kernel void work(global int *out, global const int *in) { *out = *in; }\n",
                              1, 1, {input_word(0)});
            for (const auto& [failure, index] : failures_in(test, runner_.run_alone(test))) {
                simplest_failure_ = failure;
            }
        });
        return simplest_failure_;
    }

    void settle(Share& share) {
        Result& result = share.result;
        const auto tests = std::span(tests_).subspan(share.first, share.count);
        const auto verdicts = std::span(verdicts_).subspan(share.first, share.count);
        const auto count_not_run =
            std::ranges::count_if(verdicts, [](const Verdict& verdict) { return !verdict.not_run.empty(); });
        for (const Verdict& verdict : verdicts) {
            result.seconds += verdict.outcome.seconds;
            if (!verdict.not_run.empty()) {
                const bool none_ran = count_not_run == std::ssize(verdicts);
                result.status = none_ran ? Status::skipped : Status::pass;
                result.reason = none_ran ? verdict.not_run
                                         : fmt::format("{} of {} did not run: {}", count_not_run,
                                                       counted(verdicts.size(), "kernel"), verdict.not_run);
            }
        }
        if (std::ranges::all_of(verdicts, [](const Verdict& verdict) { return verdict.symptom.has_value(); }) && !verdicts.empty() &&
            verdicts.front().symptom != Symptom::wrong_result && failure_of_simplest_kernel()) {
            return take_failure(result, *failure_of_simplest_kernel());
        }
        Confirmation confirmation = confirm(runner_, tests, verdicts);
        find_cures(result, confirmation.confirmed);
        conclude(result, confirmation);
    }

    void find_cures(Result& result, std::vector<FailedTest>& failed) {
        const auto known = scope_.known_cure ? scope_.known_cure(result.probe) : std::nullopt;
        if (known && failed.size() == 1 && !failed.front().test.control_options) {
            return recall_cure(runner_, failed.front(), *known);
        }
        try_cures(runner_, failed);
        if (std::erase_if(failed, [](const FailedTest& each) {
                return each.test.control_options && each.failure.cures.empty();
            }) > 0) {
            result.status = Status::skipped;
            result.reason = "the kernel fails without the option under test as well";
        }
    }

    static void conclude(Result& result, Confirmation& confirmation) {
        std::ranges::stable_sort(confirmation.confirmed, {},
                                 [](const FailedTest& each) { return each.failure.symptom; });
        for (auto& [test, failure] : confirmation.confirmed) {
            failure.statements = statements_of(test);
            result.kernels.push_back(std::move(failure));
        }
        if (!result.kernels.empty()) {
            take_failure(result, result.kernels.front());
        } else if (!confirmation.seen_once.empty()) {
            take_failure(result, confirmation.seen_once.front());
            result.tally = {1 + most_repeats, 1};
            result.reason =
                fmt::format("intermittent, once in {} tries: {}", result.tally.attempts, what_happened(result));
            result.status = Status::observed;
        }
        if (!confirmation.left_out.empty()) {
            result.reason = "also wrong, but not run again: " + listed(confirmation.left_out, 100);
        }
    }

    void search(Result& result) {
        RandomFindings found = search_random_kernels(runner_, scope_.random);
        result.status = found.kernels_run > 0 ? Status::pass : Status::skipped;
        result.reason = found.remark;
        result.seconds += found.seconds;
        conclude(result, found.confirmation);
    }

    Runner& runner_;
    const CompilerScope& scope_;
    Tests tests_;
    std::vector<Verdict> verdicts_;
    std::once_flag simplest_tried_;
    std::optional<KernelFailure> simplest_failure_;
};

} // namespace

std::vector<Result> examine_compiler(Runner& runner, const CompilerScope& scope) {
    return CompilerExamination(runner, scope).run();
}

} // namespace cldoctor::compiler
