#include <fmt/core.h>

#include "opencl/version.hpp"
#include "system/supervision.hpp"
#include "worker/probe.hpp"
#include "worker/session.hpp"
#include "worker/tasks.hpp"

namespace cldoctor {
namespace {

void run_probe(const Probe& probe, OpenDevice& opened, ProbeMonitor& monitor) {
    Session session(opened, monitor);
    EarlyEnd end{probe.info.open ? Status::observed : Status::pass, ""};
    try {
        session.need(opened.version >= probe.info.since, "OpenCL " + version_text(probe.info.since));
        probe.body(session);
    } catch (const EarlyEnd& early) {
        end = early;
    }
    const std::string remarks = session.finish();
    if (probe.info.phase == Phase::at_exit) {
        opened.programs.clear();
        opened.context = cl::Context();
    }
    monitor.conclude(end.status, end.reason.empty() ? remarks : end.reason);
}

ExitMode run_probes_from(std::size_t first, const Job& job, Channel& channel, OpenDevice& opened,
                         const std::string& obstacle) {
    ExitMode exit_mode = ExitMode::at_once;
    for (std::size_t index = first; index < job.probes.size(); ++index) {
        const std::string& id = job.probes[index];
        const auto& probes = probes_in_order();
        const auto probe = std::ranges::find(probes, id, [](const Probe& each) { return each.info.id; });
        if (probe == probes.end()) {
            channel.send({.internal_error = fmt::format("it has no probe {}, so it is from another build", id)});
            break;
        }
        system::reclaim_fault_handlers();
        static auto& monitors = *new std::deque<ProbeMonitor>;
        ProbeMonitor& monitor = monitors.emplace_back(job, channel, probe->info);
        if (!obstacle.empty()) {
            monitor.blame("clGetDeviceIDs");
            monitor.fail(Fault::refused, "the device that was listed before", obstacle);
        }
        if (job.transcribe) {
            monitor.transcribe(opened.platform, opened.device);
        }
        if (job.goes_on) {
            monitor.set_sequel(
                [&, index] { leave(channel, run_probes_from(index + 1, job, channel, opened, obstacle)); });
        }
        run_probe(*probe, opened, monitor);
        monitor.close();
        exit_mode = probe->info.phase == Phase::at_exit ? ExitMode::through_exit : ExitMode::at_once;
    }
    return exit_mode;
}

} // namespace

ExitMode probe_task(const Job& job, Channel& channel) {
    // Never destroyed: releasing objects is the business of the probe that tests it.
    static OpenDevice& opened = *new OpenDevice;
    const std::string obstacle = open_device(job, channel, opened);
    channel.enter(Stage::probing);
    return run_probes_from(0, job, channel, opened, obstacle);
}

} // namespace cldoctor
