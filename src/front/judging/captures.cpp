#include "front/judging/captures.hpp"

#include "front/harness/disk_space.hpp"
#include "front/inventory/machine.hpp"
#include "front/judging/variants.hpp"
#include "protocol/packing.hpp"
#include "system/limits.hpp"

namespace cldoctor::verify {
namespace {

/// What the program itself got. Nothing if it was interrupted, or ended in the twin.
std::optional<Answer> answer_in_program(const std::string& file, const trace::Process* process, bool was_stopped) {
    Answer answer{.role = Role::program, .by = "in the program"};
    if (auto outcome = read_packed<LaunchOutcome>(file + outcome_suffix)) {
        answer.outcome = std::move(*outcome);
        answer.abstention = answer.outcome.obstacle;
        answer.symptom = answer.outcome.status != 0 ? std::optional(Symptom::refusal) : std::nullopt;
    } else if (process != nullptr && !process->ended_in_twin && (process->crash || was_stopped)) {
        answer.symptom = process->crash ? Symptom::crash : Symptom::hang;
        answer.incident = Incident{.signal = process->crash ? process->crash->signal : std::nullopt};
    } else {
        return std::nullopt;
    }
    return answer;
}

void add_twins_findings(const trace::Captured& origin, const trace::DeviceFaults& found, GivenLaunch& given) {
    const auto in_part = found.in_part.find(origin.identity);
    given.twin_ran = origin.twin_ran && in_part != found.in_part.end() ? std::optional(in_part->second) : std::nullopt;
    given.differs_from_twin = origin.differs_from_twin;
    for (const trace::DeviceFault& fault : found.faults) {
        if (fault.is_error() && fault.process == origin.process && fault.launch.order.kernel == origin.order.kernel &&
            fault.launch.number <= origin.number) {
            const bool is_own = fault.launch.number == origin.number;
            given.twin_faults.insert(is_own ? given.twin_faults.begin() : given.twin_faults.end(), fault);
            given.has_own_twin_fault |= is_own;
        }
    }
}

} // namespace

void set_limits(const Machine& machine, const Path& folder, trace::CaptureRequest& capture) {
    constexpr std::uint64_t most_disk_mebibytes = 16 << 10;
    std::uint64_t memory = system::physical_memory();
    for (const Limit& limit : machine.limits) {
        memory = limit.bytes != 0 && (limit.name == "memory" || limit.name == "address space")
                     ? std::min(memory, limit.bytes)
                     : memory;
    }
    std::error_code unknown;
    const std::filesystem::space_info space = std::filesystem::space(folder, unknown);
    capture.disk_mebibytes = std::clamp<std::uint64_t>((space.capacity > 0 ? space.available : UINT64_MAX) / 3 >> 20, 1,
                                                       most_disk_mebibytes);
    capture.captured_mebibytes = std::max<std::uint64_t>(std::min(memory / 16 >> 20, capture.disk_mebibytes / 4), 1);
}

std::string prepare_for_captures(const system::GuardedFolder& folder, const trace::CaptureRequest& request) {
    if (folder.path().empty() || !write_packed(folder.path() / trace::capture_request_file, request)) {
        throw std::runtime_error("there is no writable temporary folder with free space; set TMPDIR to one");
    }
    return folder.path().string();
}

std::set<std::uint32_t> numbers_in(const std::string& folder) {
    std::set<std::uint32_t> numbers;
    for (const std::string& entry : system::entries_of(folder)) {
        numbers.insert(static_cast<std::uint32_t>(std::strtoul(file_name(entry).c_str(), nullptr, 10)));
    }
    return numbers;
}

bool is_device_of(const trace::Captured& origin, const Driver& driver, const Device& device) {
    const Platform& platform = driver.platform_of(device);
    return driver.bits == origin.bits && device.index == origin.device && platform.name == origin.platform &&
           (platform.library == origin.driver || driver.reached_through);
}

std::vector<std::pair<std::string, trace::Captured>> captures_in(const std::string& folder) {
    std::vector<std::pair<std::string, trace::Captured>> captures;
    for (const std::uint32_t number : numbers_in(folder)) {
        if (auto origin = read_packed<trace::Captured>(trace::captured_file(folder, number))) {
            captures.emplace_back(trace::captured_file(folder, number), std::move(*origin));
        }
    }
    return captures;
}

system::VariableChanges driver_variables(const trace::Process& process) {
    system::VariableChanges changes;
    for (const auto& [name, value] : process.variables) {
        if (bears_on_opencl(name) && !includes({"OPENCL_LAYERS", "LD_PRELOAD", "TMPDIR"}, name)) {
            changes[name] = value;
        }
    }
    return changes;
}

std::optional<GivenLaunch> load_capture(const std::string& file, const trace::Captured& origin,
                                        const Implementation& own, const trace::Facts& traced,
                                        const trace::DeviceFaults& found) {
    auto launch = read_packed<Launch>(file + trace::launch_suffix);
    auto answer = answer_in_program(file + trace::launch_suffix, traced.process(origin.process), traced.was_stopped());
    if (!launch || (answer && answer->counts() && !launch->has_outputs(answer->outcome.outputs))) {
        return std::nullopt;
    }
    // On a full disk the failure may be that of the driver's compiler, so only the replay counts. A kernel that may
    // have faulted is still kept off a GPU.
    if (answer && answer->symptom && (launch->kernel.empty() || own.is_safe()) && lack_of_disk_space()) {
        answer->symptom.reset();
        answer->abstention = "failed with a disk nearly full";
    }
    if (answer && answer->incident && launch->kernel.empty()) {
        answer->incident->call = launch->link_options ? "clCompileProgram" : "clBuildProgram";
    }
    GivenLaunch given{filled_with(std::move(*launch), '\0'), &own};
    given.may_fault = origin.was_spared || !answer;
    given.in_program = origin.was_spared ? std::nullopt : std::move(answer);
    add_twins_findings(origin, found, given);
    return given;
}

} // namespace cldoctor::verify
