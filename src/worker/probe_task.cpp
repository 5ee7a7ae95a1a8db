#include <fmt/format.h>

#include "cl/version.hpp"
#include "system/supervision.hpp"
#include "worker/connection.hpp"
#include "worker/probe.hpp"
#include "worker/session.hpp"
#include "worker/tasks.hpp"

namespace cldoctor {
namespace {

/// Finds the job's device, or says why it is no longer there.
std::string set_up(const Job& job, Channel& channel, Workshop& workshop) {
    Survey survey;
    const auto connection = Connection::open(job, channel, survey);
    if (!connection || job.platform >= connection->platforms().size()) {
        return "its platform is gone: " + survey.error;
    }
    workshop.platform = connection->platforms()[job.platform];
    const int version = connection->select(workshop.platform);
    cl_int status = CL_SUCCESS;
    const auto devices = devices_of(workshop.platform, status);
    if (job.device >= devices.size()) {
        return "the device is gone";
    }
    workshop.device = devices[job.device];
    workshop.version =
        std::min(version, parse_version(query_text(workshop.device, CL_DEVICE_VERSION)).value_or(version));
    return "";
}

void run_probe(const Probe& probe, Workshop& workshop, Referee& referee) {
    Session session(workshop, referee);
    EarlyEnd end{probe.info.open ? Status::observed : Status::pass, ""};
    try {
        session.need(workshop.version >= probe.info.since, "OpenCL " + version_text(probe.info.since));
        probe.body(session);
    } catch (const EarlyEnd& early) {
        end = early;
    }
    const std::string remarks = session.finish();
    if (probe.info.phase == Phase::at_exit) {
        workshop.programs.clear();
        workshop.context = cl::Context();
    }
    referee.conclude(end.status, end.reason.empty() ? remarks : end.reason);
}

} // namespace

Departure probe_task(const Job& job, Channel& channel) {
    // Never destroyed: releasing objects is the business of the probe that tests it.
    static Workshop& workshop = *new Workshop;
    const std::string obstacle = set_up(job, channel, workshop);
    channel.enter(Stage::probing);
    Departure departure = Departure::at_once;
    for (const std::string& id : job.probes) {
        const auto& probes = probes_in_order();
        const auto probe = std::ranges::find(probes, id, [](const Probe& each) { return each.info.id; });
        if (probe == probes.end()) {
            channel.send({.internal_error = fmt::format("it has no probe {}, so it is from another build", id)});
            break;
        }
        system::reclaim_fault_handlers();
        Referee referee(job, channel, probe->info);
        if (!obstacle.empty()) {
            referee.blame("clGetDeviceIDs");
            referee.fail(Fault::refused, "the device that was listed before", obstacle);
        }
        if (job.transcribe) {
            referee.transcribe(workshop.platform, workshop.device);
        }
        run_probe(*probe, workshop, referee);
        departure = probe->info.phase == Phase::at_exit ? Departure::through_exit : Departure::at_once;
    }
    return departure;
}

} // namespace cldoctor
