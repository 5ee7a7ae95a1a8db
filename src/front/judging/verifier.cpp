#include "front/judging/verifier.hpp"

#include <set>
#include <thread>

#include <fmt/core.h>

#include "front/harness/disk_space.hpp"
#include "front/harness/parallel.hpp"
#include "front/inventory/machine.hpp"
#include "front/judging/secret_options.hpp"
#include "protocol/packing.hpp"
#include "system/terminal.hpp"

namespace cldoctor::verify {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t most_faults_kept = 20;
constexpr double seconds_to_shrink_one = 20;
constexpr double seconds_to_shrink_all = 60;

/// The variables of a traced process that can change what its driver does, without those that brought the tracer in.
system::VariableChanges driver_variables(const trace::Process& process) {
    system::VariableChanges changes;
    for (const auto& [name, value] : process.variables) {
        if (bears_on_opencl(name) && !includes({"OPENCL_LAYERS", "LD_PRELOAD", "TMPDIR"}, name)) {
            changes[name] = value;
        }
    }
    return changes;
}

/// What the program itself got. Nothing if it was interrupted.
std::optional<Answer> answer_in_program(const std::string& file, const trace::Process* process, bool was_stopped) {
    Answer answer{.role = Role::program, .by = "in the program"};
    if (auto outcome = read_packed<LaunchOutcome>(file + outcome_suffix)) {
        answer.outcome = std::move(*outcome);
        answer.abstention = answer.outcome.obstacle;
        answer.symptom = answer.outcome.status != 0 ? std::optional(Symptom::refusal) : std::nullopt;
    } else if (process != nullptr && (process->crash || was_stopped)) {
        answer.symptom = process->crash ? Symptom::crash : Symptom::hang;
        answer.incident = Incident{.signal = process->crash ? process->crash->signal : std::nullopt};
    } else {
        return std::nullopt;
    }
    return answer;
}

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
    return is_new_verdict || (conclusion.outcome == KernelOutcome::application_fault && !conclusion.faults.empty());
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
    : harness_(harness), report_(report), drivers_(drivers), settings_(std::move(settings)),
      runner_(harness, Runner::Launches::of_program), devices_{runner_, models_, {}, settings_.risky} {
    for (const Driver* driver : drivers) {
        if (driver->state == State::ok && !driver->devices.empty()) {
            devices_.implementations.push_back(&implementations_.emplace_back(*driver, driver->devices.front()));
            results_.has_oclgrind = results_.has_oclgrind || implementations_.back().is_oclgrind();
        }
    }
}

const Implementation* Verifier::implementation_of(const trace::Captured& origin, const trace::Process* process) {
    for (const Driver* driver : drivers_) {
        for (const Device& device : driver->devices) {
            const Platform& platform = driver->platform_of(device);
            if (driver->bits == origin.bits && device.index == origin.device && platform.name == origin.platform &&
                (platform.library == origin.driver || driver->reached_through)) {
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
        entry.turn = static_cast<std::size_t>(std::ranges::count(entries_, entry.kernel, &Entry::kernel));
        entries_.push_back(std::move(entry));
    }
}

void Verifier::add_captured(const std::string& folder, const trace::Facts& traced) {
    const trace::CaptureRequest& request = settings_.capture;
    for (const trace::Process& process : traced.processes) {
        for (const trace::LaunchedKernel& kernel : process.kernels) {
            KernelCheck& row = results_.summary.kernels[row_for(kernel.identity, kernel.name)];
            row.launches += kernel.launches;
            row.reason = !request.chooses(kernel.name)            ? "--kernel leaves it out"
                         : kernel.launches < request.first_launch ? "it has fewer launches than --launches asks for"
                                                                  : kernel.obstacle;
        }
    }
    for (std::uint32_t capture = 1; capture <= traced.captures; ++capture) {
        const std::string file = trace::captured_file(folder, capture);
        const auto origin = read_packed<trace::Captured>(file);
        if (!origin) {
            continue;
        }
        const trace::Process* const process = traced.process(origin->process);
        const Implementation* const own = implementation_of(*origin, process);
        const auto load = [=, was_stopped = traced.was_stopped()]() -> std::optional<GivenLaunch> {
            auto launch = read_packed<Launch>(file + trace::launch_suffix);
            auto answer = answer_in_program(file + trace::launch_suffix, process, was_stopped);
            if (!launch || (answer && answer->counts() && !launch->has_outputs(answer->outcome.outputs))) {
                return std::nullopt;
            }
            // On a full disk the failure may be that of the driver's compiler, so only the replay counts. A kernel that
            // may have faulted is still kept off a GPU.
            if (answer && answer->symptom && (launch->kernel.empty() || own->is_safe()) && lack_of_disk_space()) {
                answer->symptom.reset();
                answer->abstention = "failed with a disk nearly full";
            }
            if (answer && answer->incident && launch->kernel.empty()) {
                answer->incident->call = launch->link_options ? "clCompileProgram" : "clBuildProgram";
            }
            return GivenLaunch{filled_with(std::move(*launch), '\0'), own, std::move(answer)};
        };
        add({*origin, own, row_for(origin->identity, origin->kernel), 0, load});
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

void Verifier::judge_entry(Entry& entry, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    KernelCheck& row = results_.summary.kernels[entry.kernel];
    const auto faults = std::ranges::count_if(
        results_.summary.kernels, [](const KernelCheck& each) { return each.outcome >= KernelOutcome::undetermined; });
    if (Clock::now() > deadline || system::interruption() != 0 || faults >= std::ptrdiff_t{most_faults_kept}) {
        row.reason = faults >= std::ptrdiff_t{most_faults_kept}
                         ? "too many other kernels went wrong; --kernel narrows them"
                         : "the time ran out; --seconds gives more";
        results_.lost_faults |= faults >= std::ptrdiff_t{most_faults_kept};
        return;
    }
    runner_.show(
        fmt::format("launch {} of {}: {}", ++begun_, entries_.size(), row.name.empty() ? "a build" : row.name));
    lock.unlock();
    std::optional<GivenLaunch> given = entry.load();
    Conclusion conclusion = given ? judge(devices_, *given) : Conclusion();
    conclusion.reason = given ? conclusion.reason : "what was captured of it is damaged";
    lock.lock();
    if (conclusion.outcome == KernelOutcome::not_checked || system::interruption() != 0) {
        row.reason = system::interruption() != 0 ? "the run was interrupted" : conclusion.reason;
        return;
    }
    ++row.checked;
    if (const std::pair weight(conclusion.severity, conclusion.outcome); weight > worst_[entry.kernel]) {
        worst_[entry.kernel] = weight;
        row.how = conclusion.how;
        row.outcome = conclusion.outcome;
    }
    for (const SkippedCheck check : conclusion.skipped) {
        if (std::ranges::count(row.skipped, check) == 0) {
            row.skipped.insert(std::ranges::upper_bound(row.skipped, check), check);
        }
    }
    results_.lost_oclgrind_faults |= conclusion.lost_faults;
    results_.had_witness = results_.had_witness || conclusion.had_witness;
    if (conclusion.outcome != KernelOutcome::agrees || !conclusion.faults.empty()) {
        const bool ended_program = given->in_program && given->in_program->incident;
        entry.judged = {entry.origin,          entry.own->driver, entry.own->device,
                        given->launch.options, ended_program,     std::move(conclusion)};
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
    for_each_in_parallel(
        in_turns, [&](Entry* entry) { judge_entry(*entry, deadline); },
        std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, static_cast<std::size_t>(harness_.jobs())));
    std::set<std::size_t> bundled;
    Reported reported;
    double seconds_left = seconds_to_shrink_all;
    for (Entry& entry : entries_) {
        // A kernel's notes give way to its faults.
        const bool is_outweighed = entry.judged && !entry.judged->conclusion.is_faulty() &&
                                   entry.judged->conclusion.outcome != worst_[entry.kernel].second;
        if (!entry.judged || is_outweighed || !keep_what_is_new(entry.kernel, entry.judged->conclusion, reported)) {
            continue;
        }
        if (entry.judged->conclusion.is_faulty() && settings_.makes_bundle && system::interruption() == 0 &&
            bundled.insert(entry.kernel).second) {
            const auto start = Clock::now();
            add_to_bundle(entry, std::clamp(seconds_left, 0.0, seconds_to_shrink_one));
            seconds_left -= std::chrono::duration<double>(Clock::now() - start).count();
        }
        Conclusion& conclusion = results_.judged.emplace_back(std::move(*entry.judged)).conclusion;
        conclusion.launch = {};
        conclusion.answers.clear();
    }
    results_.lack_of_space = runner_.lack_of_space();
    return std::move(results_);
}

} // namespace cldoctor::verify
