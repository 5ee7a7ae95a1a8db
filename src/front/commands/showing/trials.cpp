#include "front/commands/showing/trials.hpp"

#include <numeric>

#include <fmt/core.h>

#include "front/judging/captures.hpp"
#include "front/judging/traits.hpp"
#include "front/judging/twin_inspection.hpp"
#include "front/judging/variants.hpp"
#include "text/embedded.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t timed_runs = 3;

using GroupSize = std::vector<std::size_t>;

std::string groups_phrase(const GroupSize& size) {
    return size.empty() ? "work-groups that the driver chooses" : "work-groups of " + join(decimals(size), " x ");
}

/// Usual sizes, cut down until they divide the launch.
std::set<GroupSize> other_group_sizes(const Launch& launch) {
    std::set<GroupSize> sizes{{}};
    for (GroupSize size : std::vector<GroupSize>{{64, 1, 1}, {256, 1, 1}, {16, 16, 1}}) {
        size.resize(launch.global_size.size());
        std::ranges::transform(size, launch.global_size, size.begin(),
                               [](std::size_t side, std::size_t whole) { return std::gcd(side, whole); });
        sizes.insert(size);
    }
    sizes.erase(launch.local_size);
    return sizes;
}

/// Of kernels/profile/measuring.cl.
Launch measuring_launch(const char* kernel, std::size_t items, std::size_t bytes) {
    return {.source = std::string(embedded_file("measuring.cl")),
            .kernel = kernel,
            .global_size = {items},
            .arguments = {{.local_size = bytes}, {.local_size = bytes}}};
}

void keep_quicker(std::optional<trace::TimedTrial>& best, std::string change, double seconds) {
    if (!best || seconds < best->seconds) {
        best = {std::move(change), seconds};
    }
}

} // namespace

Trials::Trials(Harness& harness, const Facts& facts, trace::FileFinder file_of)
    : facts_(facts), file_of_(std::move(file_of)), runner_(harness, Runner::Launches::of_program) {
    for (const Driver& driver : facts.report.drivers) {
        for (const Device& device : driver.devices) {
            devices_.emplace_back(driver, device);
        }
    }
}

std::optional<Answer> Trials::timed(const Implementation& on, const Launch& launch) {
    std::vector<Answer> answers =
        runner_.run_all(on, std::vector(timed_runs, launch), {.seconds = longest_witness_call, .is_timed = true});
    if (!std::ranges::all_of(
            answers, [](const Answer& answer) { return answer.is_sound() && answer.outcome.kernel_seconds > 0; })) {
        return std::nullopt;
    }
    return std::move(
        *std::ranges::min_element(answers, {}, [](const Answer& answer) { return answer.outcome.kernel_seconds; }));
}

const DeviceRates& Trials::rates_of(const Implementation& device) {
    const auto [entry, is_new] = rates_.try_emplace(device.device, DeviceRates{device.device->id});
    // Larger than the device's caches.
    const auto bytes = static_cast<std::size_t>(
        std::min<std::uint64_t>(device.is_safe() ? 64 << 20 : 128 << 20, std::bit_floor(device.claims.largest_buffer)));
    if (is_new) {
        runner_.show("measuring " + device.device->id);
        if (const auto answer = timed(device, measuring_launch("copy", bytes / 16, bytes))) {
            entry->second.within_device = 2 * static_cast<double>(bytes) / answer->outcome.kernel_seconds;
            entry->second.to_host =
                answer->outcome.read_seconds > 0 ? static_cast<double>(bytes) / answer->outcome.read_seconds : 0;
        }
    }
    return entry->second;
}

std::vector<DeviceRates> Trials::rates_of_used_devices() {
    std::vector<DeviceRates> rates;
    for (const Implementation& device : devices_) {
        const auto has_used_it = [&](const trace::Process& process) {
            return has_driver(process, *device.driver) && includes(process.activity.devices, device.device->name);
        };
        if (std::ranges::any_of(facts_.trace->processes, has_used_it) && rates_of(device).within_device > 0) {
            rates.push_back(rates_of(device));
        }
    }
    return rates;
}

double Trials::cost_of_doubles(const Implementation& device) {
    const auto [entry, is_new] = costs_of_doubles_.try_emplace(device.device, 0);
    const std::size_t items = device.is_safe() ? 1 << 14 : 1 << 20;
    if (is_new) {
        const auto floats = timed(device, measuring_launch("add_floats", items, 8 * items));
        const auto doubles = timed(device, measuring_launch("add_doubles", items, 8 * items));
        entry->second = floats && doubles ? doubles->outcome.kernel_seconds / floats->outcome.kernel_seconds : 0;
    }
    return entry->second;
}

void Trials::try_groups(const Implementation& own, const Launch& launch, const SameTest& is_same,
                        trace::KernelTrials& tried) {
    Launch changed = launch;
    for (const GroupSize& size : other_group_sizes(launch)) {
        changed.local_size = size;
        if (const auto answer = timed(own, changed); answer && is_same(*answer)) {
            keep_quicker(tried.best_groups, groups_phrase(size), answer->outcome.kernel_seconds);
        }
    }
}

void Trials::try_devices(const Implementation& own, const Launch& launch, const SameTest& is_same,
                         trace::KernelTrials& tried) {
    std::optional<bool> is_harmless;
    for (const Implementation& other : devices_) {
        if (other.device == own.device || other.driver->bits != own.driver->bits || other.is_oclgrind() ||
            !facts_.is_selected(*other.device)) {
            continue;
        }
        if (!other.is_safe() && !is_harmless) {
            const auto twin = verify::inspect_twin(runner_, models_, launch, own, own);
            is_harmless = twin && twin->is_harmless();
        }
        if (const auto answer = other.is_safe() || is_harmless.value_or(false)
                                    ? timed(other, verify::portable(launch, own))
                                    : std::nullopt;
            answer && is_same(*answer)) {
            keep_quicker(tried.best_device, fmt::format("{} ({})", other.device->id, other.device->name),
                         answer->outcome.kernel_seconds);
        }
    }
}

void Trials::find_strides(const Implementation& own, const Launch& launch, trace::KernelTrials& tried) {
    const auto twin = verify::inspect_twin(runner_, models_, launch, own, own, longest_witness_call,
                                           {.checks = bit_of(trace::Check::bounds), .logs_addresses = true}, file_of_);
    const std::vector<trace::DeviceFault> logged = twin ? twin->faults : std::vector<trace::DeviceFault>();
    for (const trace::DeviceFault& one : logged) {
        const auto neighbour = std::ranges::find_if(logged, [&](const trace::DeviceFault& other) {
            return other.kind == trace::TwinFaultKind::address && other.record.other_site == 1 &&
                   other.record.site == one.record.site && other.record.object == one.record.object;
        });
        if (one.kind == trace::TwinFaultKind::address && one.record.other_site == 0 && neighbour != logged.end() &&
            one.object) {
            const auto [low, high] = std::minmax(one.record.values[0], neighbour->record.values[0]);
            tried.strides.push_back({one.at, one.object->name, high - low, one.record.values[1], one.count});
        }
    }
    tried.bytes_per_second = rates_of(own).within_device;
}

std::string Trials::run(const Launch& launch, const trace::Captured& origin, trace::KernelTrials& tried) {
    const auto found = std::ranges::find_if(
        devices_, [&](const Implementation& each) { return verify::is_device_of(origin, *each.driver, *each.device); });
    const trace::Process* const process = facts_.trace->process(origin.process);
    if (found == devices_.end() || process == nullptr) {
        return "its driver does not give cldoctor that device";
    }
    Implementation own = *found;
    own.variables = verify::driver_variables(*process);
    runner_.show("trying cures for " + launch.kernel);
    const std::optional<Answer> first = timed(own, launch);
    if (!first) {
        return "its launch could not be timed in a worker";
    }
    tried.device = own.device->id;
    tried.is_on_gpu = own.device->type == "gpu";
    tried.groups = groups_phrase(launch.local_size);
    tried.items =
        std::accumulate(launch.global_size.begin(), launch.global_size.end(), std::uint64_t{1}, std::multiplies{});
    tried.seconds = first->outcome.kernel_seconds;
    tried.private_bytes = first->outcome.private_bytes;
    tried.spilled_bytes = first->outcome.spilled_bytes;
    std::optional<kernel_model::Model> model;
    try {
        model = models_.model_of(launch, own);
    } catch (const kernel_model::NoModel& obstacle) {
        return obstacle.what();
    }
    const verify::Traits traits = verify::traits_of(launch, &*model);
    const verify::Comparison comparison(launch, first->outcome.parameters,
                                        model->parameters().size() == launch.arguments.size() ? &*model : nullptr,
                                        traits.has_reals);
    const SameTest is_same = [&](const Answer& answer) {
        const auto mismatch = comparison.between(launch, *first, answer);
        return !mismatch || mismatch->is_slight;
    };
    if (!traits.uses_groups && !traits.has_atomics &&
        std::ranges::count(launch.arguments, ArgumentKind::local, &LaunchArgument::kind) == 0) {
        try_groups(own, launch, is_same, tried);
    }
    try_devices(own, launch, is_same, tried);
    // A CPU is best off if each work-item has a row of its own.
    if (tried.is_on_gpu) {
        find_strides(own, launch, tried);
    }
    if (model->has_operation(
            [](const kernel_model::Operation& each) { return each.involves(compiler::Scalar::f64); })) {
        tried.cost_of_doubles = cost_of_doubles(own);
    }
    return "";
}

} // namespace cldoctor
