#include "front/judging/verifier.hpp"

#include <set>
#include <thread>

#include <fmt/core.h>

#include "front/harness/parallel.hpp"
#include "front/judging/captures.hpp"
#include "front/judging/secret_options.hpp"
#include "system/terminal.hpp"

namespace cldoctor::verify {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_faults_kept = 20;
/// With a larger launch, only one is judged at a time.
constexpr std::uint32_t most_kibibytes_side_by_side = 256 << 10;
constexpr double seconds_to_shrink_one = 20;
constexpr double seconds_to_shrink_all = 60;

/// For each kernel's row, what has been reported: a verdict, or a fault with its place.
using Reported = std::set<std::pair<std::size_t, std::string>>;

/// Later launches of a kernel mostly repeat its first one. Returns whether this one adds anything.
bool keep_what_is_new(std::size_t row, Conclusion& conclusion, Reported& reported) {
    const auto is_new = [&](const std::string& what) { return reported.emplace(row, what).second; };
    std::erase_if(conclusion.faults, [&](const trace::KernelFault& fault) {
        const trace::KernelStep place = fault.steps.empty() ? trace::KernelStep() : fault.steps.front();
        return !is_new(fmt::format("{} {}:{}:{}", static_cast<int>(fault.kind), place.file, place.line, place.column) +
                       (fault.argument.index ? fmt::format(" {}", *fault.argument.index) : ""));
    });
    const bool is_new_verdict = is_new(fmt::format("{} {} {}", name_of(conclusion.outcome),
                                                   name_of(conclusion.severity), name_of(conclusion.symptom)));
    return is_new_verdict || !conclusion.twin_refuted_by.empty() ||
           (conclusion.outcome == KernelOutcome::application_fault && !conclusion.faults.empty());
}

GivenLaunch given_in_bundle(const SavedLaunch& saved, const Implementation* own) {
    GivenLaunch given{.launch = saved.launch,
                      .own = own,
                      .parameters = saved.parameters,
                      .has_one_result = saved.has_one_result,
                      .is_from_bundle = true};
    for (const SavedAnswer& answer : saved.answers) {
        given.saved.push_back({.role = !answer.is_witness                 ? Role::unoptimised
                                       : answer.family == oclgrind_family ? Role::oclgrind
                                                                          : Role::witness,
                               .by = answer.by + ", saved",
                               .family = answer.family,
                               .outcome = {.outputs = answer.outputs}});
    }
    return given;
}

} // namespace

Verifier::Verifier(Harness& harness, const Report& report, const std::vector<const Driver*>& drivers, Settings settings)
    : harness_(harness), report_(report), settings_(std::move(settings)),
      runner_(harness, Runner::Launches::of_program), devices_{runner_, models_, {}, settings_.risky} {
    add_drivers(drivers);
}

void Verifier::add_drivers(const std::vector<const Driver*>& drivers) {
    for (const Driver* driver : drivers) {
        if (std::ranges::count(drivers_, driver) == 0 && drivers_.emplace_back(driver)->state == State::ok &&
            !driver->devices.empty()) {
            devices_.implementations.push_back(&implementations_.emplace_back(*driver, driver->devices.front()));
        }
    }
}

const Implementation* Verifier::implementation_of(const trace::Captured& origin, const trace::Process* process) {
    for (const Driver* driver : drivers_) {
        for (const Device& device : driver->devices) {
            if (is_device_of(origin, *driver, device)) {
                Implementation& own = implementations_.emplace_back(*driver, device);
                own.variables = process != nullptr ? driver_variables(*process) : system::VariableChanges();
                return &own;
            }
        }
    }
    return nullptr;
}

std::size_t Verifier::row_for(std::uint64_t identity, const std::string& name) {
    const auto [row, is_new] = rows_.try_emplace(identity, results_.summary.kernels.size());
    if (is_new) {
        results_.summary.kernels.push_back({.name = name});
    }
    return row->second;
}

void Verifier::add(Entry entry) {
    KernelCheck& row = results_.summary.kernels[entry.kernel];
    row.device = entry.own != nullptr ? entry.own->device->id : "";
    if (entry.own == nullptr) {
        row.reason = "its driver, " + entry.origin.driver + ", does not give cldoctor that device";
    } else if (!settings_.is_selected(*entry.own->device)) {
        row.reason = "--device leaves it out";
    } else {
        // What is known to differ goes before the kernels' first launches.
        entry.turn = static_cast<std::size_t>(std::ranges::count(entries_, entry.kernel, &Entry::kernel)) +
                     (entry.origin.cause == trace::CaptureCause::first ? 2 : 0);
        entries_.push_back(std::move(entry));
    }
}

void Verifier::add_rows(const trace::Facts& traced, const trace::DeviceFaults& found) {
    const trace::CaptureRequest& request = settings_.capture;
    for (const trace::Process& process : traced.processes) {
        for (const trace::LaunchedKernel& kernel : process.kernels) {
            const std::size_t number = row_for(kernel.identity, kernel.name);
            KernelCheck& row = results_.summary.kernels[number];
            const WitnessedKernel& witnessed = witnessed_[kernel.identity];
            row.launches += kernel.launches;
            row.screened += kernel.screened;
            row.witnessed = witnessed.compared;
            results_.had_witness |= witnessed.compared > 0;
            row.reason = !request.chooses(kernel.name)            ? "--kernel leaves it out"
                         : kernel.launches < request.first_launch ? "it has fewer launches than --launches asks for"
                         : !kernel.uncaptured.empty()             ? kernel.uncaptured
                         : !kernel.unscreened.empty()             ? kernel.unscreened
                                                                  : kernel.obstacle;
            const bool has_error = std::ranges::any_of(found.faults, [&](const trace::DeviceFault& fault) {
                return fault.is_error() && fault.process == process.summary.id &&
                       fault.launch.order.kernel == &kernel - process.kernels.data();
            });
            // These stand unless a launch is judged.
            if (row.screened > 0 || has_error) {
                row.outcome =
                    has_error ? KernelOutcome::application_fault : std::max(row.outcome, KernelOutcome::agrees);
                row.how = "checked by its twin";
            }
        }
    }
}

void Verifier::add_captured(const std::string& folder, const trace::Facts& traced, const trace::DeviceFaults& found,
                            std::map<std::uint64_t, WitnessedKernel> witnessed) {
    witnessed_ = std::move(witnessed);
    add_rows(traced, found);
    for (const auto& capture : captures_in(folder)) {
        const trace::Captured& origin = capture.second;
        const trace::Process* const process = traced.process(origin.process);
        const Implementation* const own = implementation_of(origin, process);
        const auto load = [&traced, &found, capture, own] {
            return load_capture(capture.first, capture.second, *own, traced, found);
        };
        if (origin.differs_from_twin) {
            witnessed_[origin.identity].wide_differences.insert(origin.number);
        }
        const bool ended_program = process != nullptr && (process->crash || traced.was_stopped()) &&
                                   origin.obstacle.empty() &&
                                   !system::path_exists(capture.first + trace::launch_suffix + outcome_suffix);
        add({origin, own, row_for(origin.identity, origin.kernel), 0, load, ended_program});
    }
}

void Verifier::add_saved(const std::vector<SavedLaunch>& launches) {
    std::vector<const Implementation*> devices;
    for (const Driver* driver : drivers_) {
        for (const Device& device : driver->devices) {
            if (!driver->registrations.empty() || driver->reached_through) {
                devices.push_back(&implementations_.emplace_back(*driver, device));
            }
        }
    }
    std::erase_if(devices, [&](const Implementation* own) {
        return !settings_.is_selected(*own->device) || own->driver->bits != report_.main_bits();
    });
    for (const SavedLaunch& saved : launches) {
        for (const Implementation* own :
             settings_.capture.chooses(saved.launch.kernel) ? devices : decltype(devices)()) {
            const std::size_t row = row_for(rows_.size(), saved.launch.kernel);
            results_.summary.kernels[row].launches = 1;
            add({{.kernel = saved.launch.kernel}, own, row, 0, [&saved, own] { return given_in_bundle(saved, own); }});
        }
    }
}

void Verifier::leave_unjudged(Entry& entry, const std::string& reason) {
    results_.summary.kernels[entry.kernel].reason = reason;
    if (const trace::Captured& origin = entry.origin; origin.differs_from_twin || origin.differs_from_witness) {
        Conclusion conclusion{{KernelOutcome::undetermined, Basis::not_replayed, Severity::warning}};
        conclusion.observation = fmt::format("gives other results than {}, by more than rounding",
                                             origin.differs_from_witness ? "a witness" : "its checked twin");
        conclusion.reason = fmt::format("The launch was not judged, since {}. The difference may be lawful.", reason);
        conclusion.advice =
            fmt::format("Judge it by itself, with --kernel {} --launches {}, on a machine with room for it.",
                        shell_word(origin.kernel), origin.number);
        weigh(entry.kernel, conclusion);
        entry.judged = {origin, entry.own->driver, entry.own->device, "", false, std::move(conclusion)};
    }
}

void Verifier::weigh(std::size_t kernel, const Conclusion& conclusion) {
    KernelCheck& row = results_.summary.kernels[kernel];
    if (const std::pair weight(conclusion.severity, conclusion.outcome); weight > worst_[kernel]) {
        // A fault that only the twin saw stands, unless it was refuted.
        const bool is_outweighed = row.outcome == KernelOutcome::application_fault && !conclusion.is_faulty() &&
                                   conclusion.twin_refuted_by.empty();
        worst_[kernel] = weight;
        row.how = conclusion.how.empty() ? row.how : conclusion.how;
        row.outcome = is_outweighed ? row.outcome : conclusion.outcome;
    }
}

void Verifier::judge_entry(Entry& entry, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    KernelCheck& row = results_.summary.kernels[entry.kernel];
    const auto faults = std::ranges::count_if(
        worst_, [](const auto& each) { return each.second.second >= KernelOutcome::undetermined; });
    if (system::interruption() != 0 || !entry.origin.obstacle.empty()) {
        return leave_unjudged(entry, entry.origin.obstacle.empty() ? "the run was interrupted" : entry.origin.obstacle);
    }
    if (faults >= std::ptrdiff_t{most_faults_kept}) {
        results_.lost_faults = true;
        return leave_unjudged(entry, "too many other kernels went wrong; --kernel narrows them");
    }
    if (const std::uint64_t wrong = first_miscompiled_[entry.kernel];
        wrong != 0 && wrong < entry.origin.number && entry.origin.differs_from_twin) {
        return;
    }
    if (Clock::now() > deadline) {
        return leave_unjudged(entry, "the time ran out; --seconds gives more");
    }
    runner_.show(
        fmt::format("launch {} of {}: {}", ++begun_, entries_.size(), row.name.empty() ? "a build" : row.name));
    lock.unlock();
    std::optional<GivenLaunch> given = entry.load();
    Conclusion conclusion = given ? judge(devices_, *given) : Conclusion();
    conclusion.reason = given ? conclusion.reason : "what was captured of it is damaged";
    lock.lock();
    if (!given || conclusion.outcome == KernelOutcome::not_checked || system::interruption() != 0) {
        return leave_unjudged(entry, system::interruption() != 0 ? "the run was interrupted" : conclusion.reason);
    }
    ++row.judged;
    if (std::uint64_t& first = first_miscompiled_[entry.kernel];
        first == 0 && conclusion.basis == Basis::outvoted && conclusion.outcome == KernelOutcome::driver_fault) {
        first = entry.origin.number;
    }
    if (conclusion.had_whole_witness && !entry.origin.was_witnessed && row.witnessed) {
        row.witnessed = std::min(*row.witnessed + 1, row.launches);
    }
    weigh(entry.kernel, conclusion);
    entry.twin_found_it_first = !given->twin_faults.empty();
    for (const SkippedCheck check : conclusion.skipped) {
        if (std::ranges::count(row.skipped, check) == 0) {
            row.skipped.insert(std::ranges::upper_bound(row.skipped, check), check);
        }
    }
    results_.lost_oclgrind_faults |= conclusion.lost_faults;
    results_.had_witness = results_.had_witness || conclusion.had_witness;
    if (conclusion.outcome != KernelOutcome::agrees || !conclusion.faults.empty() ||
        !conclusion.twin_refuted_by.empty()) {
        entry.judged = {entry.origin,          entry.own->driver,   entry.own->device,
                        given->launch.options, entry.ended_program, std::move(conclusion)};
        // From the launch as it was given, since a preprocessed source holds the macros' values.
        entry.secret_macros = remove_secret_options(given->launch, report_);
    }
}

Results Verifier::judge_all() {
    const auto deadline =
        Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(settings_.seconds));
    // Every kernel gets one turn before any gets a second.
    std::vector<Entry*> in_turns;
    std::ranges::transform(entries_, std::back_inserter(in_turns), [](Entry& entry) { return &entry; });
    std::ranges::stable_sort(in_turns, {}, [](const Entry* entry) { return entry->turn; });
    const bool has_large = std::ranges::any_of(
        entries_, [](const Entry& entry) { return entry.origin.kibibytes > most_kibibytes_side_by_side; });
    for_each_in_parallel(
        in_turns, [&](Entry* entry) { judge_entry(*entry, deadline); },
        has_large ? 1
                  : std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1,
                                            static_cast<std::size_t>(harness_.jobs())));
    std::set<std::size_t> bundled;
    Reported reported;
    double seconds_left = seconds_to_shrink_all;
    for (Entry& entry : entries_) {
        // A kernel's notes give way to its faults.
        const bool is_outweighed = entry.judged && !entry.judged->conclusion.is_faulty() &&
                                   entry.judged->conclusion.twin_refuted_by.empty() &&
                                   entry.judged->conclusion.outcome != worst_[entry.kernel].second;
        if (!entry.judged || is_outweighed || !keep_what_is_new(entry.kernel, entry.judged->conclusion, reported)) {
            continue;
        }
        if (entry.judged->conclusion.is_faulty() && !entry.judged->conclusion.launch.source.empty() &&
            settings_.makes_bundle && system::interruption() == 0 && bundled.insert(entry.kernel).second) {
            const auto start = Clock::now();
            add_to_bundle(entry, std::clamp(seconds_left, 0.0, seconds_to_shrink_one));
            seconds_left -= std::chrono::duration<double>(Clock::now() - start).count();
        }
        Conclusion& conclusion = results_.judged.emplace_back(std::move(*entry.judged)).conclusion;
        conclusion.launch = {};
        conclusion.answers.clear();
        conclusion.twin_faults.resize(entry.twin_found_it_first ? 0 : conclusion.twin_faults.size());
        const std::set<std::uint64_t>& differing = witnessed_[entry.origin.identity].wide_differences;
        const Strings later = decimals(std::vector(differing.upper_bound(entry.origin.number), differing.end()));
        if (conclusion.is_faulty() && !later.empty()) {
            conclusion.remarks.insert(
                conclusion.remarks.begin(),
                fmt::format("Results also differ in {} {}.", later.size() == 1 ? "launch" : "launches", listed(later)));
        }
    }
    for (KernelCheck& row : results_.summary.kernels) {
        row.checked = std::max({row.screened, row.witnessed.value_or(0), row.judged});
    }
    results_.witness_advice = devices_.witness_advice();
    results_.lack_of_space = runner_.lack_of_space();
    return std::move(results_);
}

} // namespace cldoctor::verify
