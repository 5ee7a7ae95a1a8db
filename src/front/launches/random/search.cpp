#include "front/launches/random/search.hpp"

#include <mutex>

#include <fmt/core.h>

#include "front/harness/parallel.hpp"
#include "front/launches/cures.hpp"
#include "front/launches/random/edits.hpp"
#include "system/terminal.hpp"

namespace cldoctor::compiler {
namespace {

using random::Kernel;

constexpr std::size_t fixed_kernels = 32;
constexpr std::size_t kernels_in_a_program = 4;
constexpr std::size_t most_programs_in_a_worker = 16;
constexpr double worker_seconds = 4;
constexpr std::size_t most_failures_kept = 200;

// Limits on shrinking, in seconds.
constexpr double least_shrinking = 20; ///< With less left, another kernel would stay too long to read.
constexpr double shrinking_one = 60;
constexpr double shrinking_all = 120;
constexpr double shrinking_all_of_fixed = 40;

KernelTest test_of(const Kernel& kernel) {
    return test_of_words(random::construct_of(kernel), random::source_of(kernel), random::work_items,
                         random::group_size, random::answer_of(kernel).value());
}

/// Runs them in one hurried worker, several to a program. If a program fails as a whole, its kernels run again one by
/// one.
std::vector<Verdict> run_together(KernelTester& tester, std::span<const Kernel> kernels,
                                  const system::VariableChanges& variables = {}) {
    std::vector<KernelTest> tests;
    for (std::size_t first = 0; first < kernels.size(); first += kernels_in_a_program) {
        std::string source;
        for (std::size_t index = first; index < std::min(first + kernels_in_a_program, kernels.size()); ++index) {
            const std::string suffix = fmt::format("_{}", index);
            source += random::source_of(kernels[index], suffix);
            tests.emplace_back(test_of(kernels[index])).launch.kernel += suffix;
        }
        std::ranges::for_each(std::span(tests).subspan(first), [&](KernelTest& test) { test.launch.source = source; });
    }
    std::vector<Verdict> verdicts = tester.run(tests, {variables, true});
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        const Verdict& verdict = verdicts[index];
        if ((verdict.incident ? verdict.incident->call : verdict.outcome.failed_call) == "clBuildProgram") {
            const KernelTest alone = test_of(kernels[index]);
            verdicts[index] = tester.run({&alone, 1}, {variables, true}).front();
        }
    }
    return verdicts;
}

struct FailedKernel {
    std::uint32_t seed = 0;
    Kernel kernel;
    Verdict verdict;
    std::size_t size = 0;
};

class Search {
public:
    Search(KernelTester& tester, const RandomScope& scope)
        : tester_(tester), scope_(scope), dialect_{tester.claims().longs, tester.claims().language >= 12} {}

    RandomFindings run() {
        in_parallel(Work(tester_.lanes(), [&] { search(); }), tester_.lanes());
        std::ranges::sort(failed_, {}, [](const FailedKernel& each) {
            return std::tuple(each.verdict.symptom == Symptom::hang, each.size, each.seed);
        });
        const double deadline = elapsed() + (scope_.seconds ? shrinking_all : shrinking_all_of_fixed);
        while (!failed_.empty() && elapsed() + least_shrinking < deadline && system::interruption() == 0) {
            // A wrong result and a crash are surely two causes, so each symptom gets its turn.
            const auto fresh = std::ranges::find_if(failed_, [&](const FailedKernel& each) {
                return std::ranges::none_of(found_.confirmation.confirmed, [&](const FailedTest& known) {
                    return known.failure.symptom == each.verdict.symptom;
                });
            });
            const auto next = fresh != failed_.end() ? fresh : failed_.begin();
            const FailedKernel failed = std::move(*next);
            failed_.erase(next);
            examine(failed, std::min(deadline, elapsed() + shrinking_one));
        }
        found_.seconds = elapsed();
        found_.remark = found_.kernels_run == 0
                            ? not_run_
                            : fmt::format("{} from seed {}", counted(found_.kernels_run, "kernel"), scope_.seed);
        if (failures_ > 0) {
            found_.remark += fmt::format(", of which {} failed", failures_);
        }
        if (const std::size_t left = failures_ - explained_; left > 0) {
            found_.remark += fmt::format("; there was no time to shrink {} of those", left);
        }
        return std::move(found_);
    }

private:
    [[nodiscard]] double elapsed() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

    void search() {
        std::size_t programs = 1;
        while (system::interruption() == 0) {
            const double before = elapsed();
            const std::size_t count = programs * kernels_in_a_program;
            const std::size_t first = begun_.fetch_add(count);
            if (first > 0 && (scope_.seconds ? before >= *scope_.seconds : first >= fixed_kernels)) {
                return;
            }
            std::vector<Kernel> kernels;
            for (std::size_t index = first; index < first + count; ++index) {
                kernels.push_back(random::generate_kernel(scope_.seed + static_cast<std::uint32_t>(index), dialect_));
            }
            if (!record(first, kernels, run_together(tester_, kernels))) {
                return;
            }
            if (scope_.seconds) {
                const double wanted = std::min(worker_seconds, *scope_.seconds - elapsed());
                programs =
                    static_cast<std::size_t>(std::clamp(static_cast<double>(programs) * wanted / (elapsed() - before),
                                                        1.0, double{most_programs_in_a_worker}));
            }
        }
    }

    /// Returns whether any of them ran.
    bool record(std::size_t first, const std::vector<Kernel>& kernels, const std::vector<Verdict>& verdicts) {
        const std::lock_guard lock(mutex_);
        const std::size_t before = found_.kernels_run;
        for (std::size_t index = 0; index < kernels.size(); ++index) {
            not_run_ = verdicts[index].not_run;
            found_.kernels_run += not_run_.empty() ? 1 : 0;
            if (verdicts[index].symptom && ++failures_ <= most_failures_kept) {
                failed_.push_back({scope_.seed + static_cast<std::uint32_t>(first + index), kernels[index],
                                   verdicts[index], random::source_of(kernels[index]).size()});
            }
        }
        tester_.show(fmt::format("{} so far, {} failed", counted(found_.kernels_run, "random kernel"), failures_));
        return found_.kernels_run > before;
    }

    std::vector<Verdict> run_on_all_lanes(const std::vector<Kernel>& kernels,
                                          const system::VariableChanges& variables = {}) {
        std::vector<Verdict> verdicts(kernels.size());
        const std::size_t share = (kernels.size() + tester_.lanes() - 1) / tester_.lanes();
        Work work;
        for (std::size_t first = 0; first < kernels.size(); first += share) {
            work.emplace_back([&, first] {
                const auto part = std::span(kernels).subspan(first, std::min(share, kernels.size() - first));
                std::ranges::move(run_together(tester_, part, variables), &verdicts[first]);
            });
        }
        in_parallel(work);
        return verdicts;
    }

    Kernel shrunk(const FailedKernel& failed, double deadline) {
        // Each hang costs a timeout.
        const std::size_t batch =
            tester_.lanes() * (failed.verdict.symptom == Symptom::hang ? 1 : kernels_in_a_program);
        return random::shrink(
            failed.kernel, batch, in_seconds(deadline - elapsed()), [&](const std::vector<Kernel>& kernels) {
                tester_.show(fmt::format("shrinking the kernel of seed {}: {} lines", failed.seed,
                                         std::ranges::count(random::source_of(kernels.front()), '\n')));
                std::vector<bool> fails;
                for (const Verdict& verdict : run_on_all_lanes(kernels)) {
                    fails.push_back(verdict.symptom == failed.verdict.symptom);
                }
                return fails;
            });
    }

    void examine(const FailedKernel& failed, double deadline) {
        const KernelTest whole = test_of(failed.kernel);
        Confirmation first;
        if (failed.verdict.symptom != Symptom::hang) {
            first = std::move(confirm(tester_, {{{&whole, 1}, {&failed.verdict, 1}}}).front());
        } else if (auto failures = failures_in(whole, tester_.run_alone(whole)); !failures.empty()) {
            first.confirmed = {{whole, std::move(failures.front().first)}};
        } else {
            // The search was hurried, and this kernel only compiles slowly.
            --failures_;
            return;
        }
        ++explained_;
        std::ranges::move(first.seen_once, std::back_inserter(found_.confirmation.seen_once));
        if (first.confirmed.empty()) {
            return;
        }
        const KernelTest small = test_of(shrunk(failed, deadline));
        if (auto failures = failures_in(small, tester_.run_alone(small));
            !failures.empty() && failures.front().first.symptom == failed.verdict.symptom) {
            first.confirmed = {{small, std::move(failures.front().first)}};
        }
        try_cures(tester_, first.confirmed);
        KernelFailure& failure = first.confirmed.front().failure;
        failure.seed = failed.seed;
        failure.lines_at_first = static_cast<std::size_t>(std::ranges::count(whole.launch.source, '\n'));
        if (!failure.cures.empty() && failure.cures.front().is_switch) {
            failure.like_kernels = drop_those_cured_by(failure.cures.front(), failure.symptom);
        }
        found_.confirmation.confirmed.push_back(std::move(first.confirmed.front()));
    }

    /// They likely have the same cause, and shrinking time is better spent on the rest.
    std::size_t drop_those_cured_by(const KernelCure& cure, Symptom symptom) {
        constexpr std::size_t most_tried = 48;
        std::vector<Kernel> kernels;
        std::vector<std::uint32_t> seeds;
        for (const FailedKernel& each : failed_) {
            if (each.verdict.symptom == symptom && kernels.size() < most_tried) {
                kernels.push_back(each.kernel);
                seeds.push_back(each.seed);
            }
        }
        tester_.show(fmt::format("trying the cure on {}", counted(kernels.size(), "other kernel")));
        const std::vector<Verdict> verdicts = run_on_all_lanes(kernels, changes_of(cure));
        const std::size_t cured = std::erase_if(failed_, [&](const FailedKernel& each) {
            const auto index = static_cast<std::size_t>(std::ranges::find(seeds, each.seed) - seeds.begin());
            return index < seeds.size() && verdicts[index].passed();
        });
        explained_ += cured;
        return cured;
    }

    KernelTester& tester_;
    RandomScope scope_;
    random::Dialect dialect_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::atomic<std::size_t> begun_{0};
    std::mutex mutex_;
    std::vector<FailedKernel> failed_;
    std::size_t failures_ = 0;
    std::size_t explained_ = 0; ///< Failures that were examined, or that share a cure with one that was.
    std::string not_run_;
    RandomFindings found_;
};

} // namespace

RandomFindings search_random_kernels(KernelTester& tester, const RandomScope& scope) {
    return Search(tester, scope).run();
}

KernelTest simplest_random_test() { return test_of({{{.result = {random::Term::place}}}}); }

} // namespace cldoctor::compiler
