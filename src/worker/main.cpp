// The child program. It is the only part of cldoctor that loads a driver or a loader.

#include <cstdio>
#include <cstdlib>

#include "system/shared_memory.hpp"
#include "system/supervision.hpp"
#include "worker/probe.hpp"
#include "worker/seam.hpp"
#include "worker/tasks.hpp"

namespace cldoctor {
namespace {

ExitMode do_job(const Job& job, Channel& channel, const std::string& scratch) {
    switch (job.task) {
    case Task::identify_loader:
        return identify_loader_task(job, channel);
    case Task::survey:
        return survey_task(job, channel);
    case Task::probe:
        return probe_task(job, channel);
    case Task::launch:
        return launch_task(job, channel, scratch);
    case Task::list_probes:
        break;
    }
    Message message;
    for (const Probe& probe : probes_in_order()) {
        message.probes.push_back(probe.info);
    }
    channel.send(message);
    return ExitMode::at_once;
}

[[noreturn]] void work(std::intptr_t handle, std::size_t size, const std::string& scratch) {
    system::SharedMemory memory(handle, size);
    auto& channel = *static_cast<Channel*>(memory.data());
    const Job job = channel.job();
    system::start_reaper(channel.crash_record, scratch);
    memory.withhold_from_forks();
    system::capture_faults(channel.crash_record);
    seam::record_into(channel.record);
    seam::drive_from_this_thread();
    // Nothing is caught here: an exception that escapes from a driver ends a program too.
    leave(channel, do_job(job, channel, scratch));
}

} // namespace

void leave(Channel& channel, ExitMode exit_mode) {
    channel.enter(Stage::exiting);
    if (exit_mode == ExitMode::through_exit) {
        std::exit(0);
    }
    system::exit_at_once(0);
}

} // namespace cldoctor

int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape): see work()
    if (argc != 4) {
        (void)std::fputs("This program is started by cldoctor; run that instead.\n", stderr);
        return 2;
    }
    cldoctor::work(std::stoi(argv[1]), std::stoul(argv[2]), argv[3]);
}
