#include "front/harness/harness.hpp"

#include <cmath>
#include <fstream>
#include <thread>

#include <fmt/core.h>

#include "front/harness/log.hpp"
#include "protocol/channel.hpp"
#include "system/files.hpp"
#include "system/host.hpp"
#include "system/limits.hpp"
#include "system/post_mortem.hpp"
#include "system/shared_memory.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

system::VariableChanges furnish(const system::ScratchFolder& scratch, const WorkerSetup& setup) {
    system::VariableChanges variables = setup.variables;
    const auto make_folder = [&](const std::string& name) {
        if (scratch.path().empty()) {
            throw std::runtime_error("there is no writable temporary folder; set TMPDIR to one");
        }
        std::filesystem::create_directory(scratch.path() / name);
        return scratch.path() / name;
    };
    if (scratch.in_usual_place()) {
        // Whatever a killed driver leaves in its temporary folder then goes away with the worker.
        variables.try_emplace(system::temporary_folder_variable(), make_folder("tmp").string());
    }
    for (const std::string& name : setup.fresh_folders) {
        variables[name] = make_folder(name).string();
    }
    const auto folder_with = [&](const std::string& name, const std::vector<VendorFile>& files) {
        const auto folder = make_folder(name);
        for (const VendorFile& file : files) {
            std::ofstream(folder / file.name, std::ios::binary) << file.content;
        }
        // The CUDA toolkit's loader needs the final slash.
        return (folder / "").string();
    };
    if (setup.vendors) {
        variables["OCL_ICD_VENDORS"] = folder_with("vendors", *setup.vendors);
    }
    if (setup.system_layers) {
        variables["OPENCL_LAYER_PATH"] = folder_with("layers", *setup.system_layers);
    }
    return variables;
}

std::size_t channel_size() { return std::clamp(system::room_for_sharing(), Channel::smallest_size, sizeof(Channel)); }

/// One worker, from its start until nothing of it is left.
class SupervisedWorker {
public:
    SupervisedWorker(const WorkerSetup& setup, const Harness::Listener& listener)
        : memory_(size_), channel_(*static_cast<Channel*>(memory_.data())), listener_(listener) {
        channel_.put_job(setup.job, size_);
        const system::Command command{
            .program = system::worker_program(setup.bits),
            .arguments = {std::to_string(memory_.handle()), std::to_string(size_), scratch_.path().string()},
            .variables = furnish(scratch_, setup),
            .shared_handle = memory_.handle(),
            .output_limit = setup.output_limit,
            .lifted_limits = setup.lifted_limits,
            .stack_size = setup.stack_size};
        try {
            child_.emplace(command);
        } catch (const std::system_error& error) {
            // The kernel gives the same error for a missing dynamic linker as for a missing program.
            const bool lacks_linker =
                error.code() == std::errc::no_such_file_or_directory && system::path_exists(command.program);
            throw WorkerUnavailable(fmt::format("{} cannot be started: {}", command.program.string(),
                                                lacks_linker ? no_c_library : error.code().message()));
        }
    }

    WorkerRun watch(double timeout, double busy_timeout) {
        auto last_progress = Clock::now();
        auto last_work = last_progress;
        std::uint32_t progress = 0;
        while (true) {
            const auto exit = child_->wait(10ms);
            receive();
            if (exit) {
                note_exit(*exit);
                break;
            }
            if (system::interruption() != 0) {
                run_.interrupted = true;
                stop();
                break;
            }
            // Starting up is not a driver's doing, so a short timeout does not apply to it.
            const std::chrono::duration<double> limit(
                stage() == Stage::starting ? std::max(timeout, 10.0)
                                           : timeout + std::min(channel_.extra_milliseconds / 1e3, 20 * timeout));
            if (const std::uint32_t now = channel_.record.progress; now != progress) {
                progress = now;
                last_progress = last_work = Clock::now();
            } else if (Clock::now() - last_work > limit) {
                const double waited = std::chrono::duration<double>(Clock::now() - last_progress).count();
                if (waited >= busy_timeout || !is_busy()) {
                    note_hang(last_work == last_progress ? timeout : std::floor(waited));
                    break;
                }
                last_work = Clock::now();
            }
        }
        run_.output = child_->output();
        if (channel_.ledger_open != 0) {
            run_.ledger = Ledger::read(channel_.ledger);
        }
        if (run_.incident) {
            run_.incident->output = run_.output;
            run_.incident->unkillable = channel_.crash_record.unkillable != 0;
        }
        return std::move(run_);
    }

private:
    void receive() {
        while (auto message = channel_.receive(received_, size_)) {
            if (listener_) {
                listener_(*message);
            }
            run_.messages.push_back(std::move(*message));
        }
    }

    /// Watches the worker for a moment. A compiler that runs in another process is not seen.
    bool is_busy() {
        const double before = system::processor_seconds(channel_.crash_record.process);
        const std::uint32_t progress = channel_.record.progress;
        std::this_thread::sleep_for(500ms);
        return system::processor_seconds(channel_.crash_record.process) - before >= 0.02 ||
               progress != channel_.record.progress;
    }

    [[nodiscard]] Stage stage() const {
        return static_cast<Stage>(std::min(channel_.stage.load(), static_cast<std::uint32_t>(Stage::exiting)));
    }

    Incident& begin_incident(Ending ending, const RecordReading& calls) {
        Incident& incident = run_.incident.emplace();
        incident.ending = ending;
        incident.stage = stage();
        if (calls.in_progress) {
            incident.call = info_of(*calls.in_progress).name;
        }
        incident.call_text = calls.in_progress_text;
        incident.empty_slot = calls.empty_slot;
        incident.calls_before = calls.before;
        incident.gated = channel_.unset_gates != 0;
        if (const std::uint32_t awaited = channel_.awaited;
            awaited != 0 && awaited <= call_count && (ending == Ending::hang || channel_.suspected != 0)) {
            incident.awaited = info_of(static_cast<Entry>(awaited - 1)).name;
        }
        return incident;
    }

    void note_exit(const system::Exit& exit) {
        if (exit.signal.empty() && exit.status == 0 && stage() == Stage::exiting) {
            return;
        }
        Incident& incident = begin_incident(exit.signal.empty() ? Ending::exit : Ending::signal,
                                            read_record(channel_.record, channel_.crash_record.fault.stack.thread));
        if (exit.signal.empty()) {
            incident.exit_status = exit.status;
        } else {
            incident.signal = exit.signal;
        }
        system::examine_death(channel_.crash_record, incident);
    }

    void note_hang(double timeout) {
        const RecordReading calls = read_record(channel_.record);
        Incident& incident = begin_incident(Ending::hang, calls);
        incident.waited_seconds = timeout;
        system::examine_hang(channel_.crash_record,
                             calls.in_progress ? calls.thread : channel_.crash_record.process.load(), incident);
        stop();
    }

    /// The reaper gives up on a process that is stuck in the kernel, and this gives up on the reaper.
    void stop() {
        child_->close_input();
        const auto deadline = Clock::now() + 3s;
        while (!child_->wait(10ms) && Clock::now() < deadline) {
        }
    }

    system::ScratchFolder scratch_;
    std::size_t size_ = channel_size();
    system::SharedMemory memory_;
    Channel& channel_;
    const Harness::Listener& listener_;
    std::optional<system::Child> child_;
    std::size_t received_ = 0;
    WorkerRun run_;
};

} // namespace

Harness::Harness(double timeout, int jobs, Progress progress)
    : timeout_(timeout), jobs_(jobs), places_(jobs), progress_(std::move(progress)) {}

WorkerRun Harness::run(const WorkerSetup& setup, const Listener& listener) {
    const std::lock_guard place(places_);
    if (system::interruption() != 0) {
        return {.interrupted = true};
    }
    const auto start = Clock::now();
    WorkerRun run = SupervisedWorker(setup, listener).watch(setup.timeout.value_or(timeout_), setup.busy_timeout);
    write_log(fmt::format("{}-bit worker, {} {}: {} after {} ms", setup.bits, name_of(setup.job.task),
                          printable(setup.job.library), run.incident ? name_of(run.incident->ending) : "done",
                          (Clock::now() - start) / 1ms));
    if (run.incident && run.incident->stage == Stage::starting) {
        throw WorkerUnavailable(fmt::format("{} does not run: {}", system::worker_program(setup.bits).string(),
                                            join(split(run.output, "\n"), " ")));
    }
    if (const Strings errors = run.all(&Message::internal_error); !errors.empty()) {
        throw std::runtime_error("a worker failed: " + errors.front());
    }
    return run;
}

void Harness::report_progress(const std::string& activity) const {
    if (progress_) {
        progress_(activity);
    }
}

} // namespace cldoctor
