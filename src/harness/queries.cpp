#include "harness/queries.hpp"

namespace cldoctor {

std::vector<ProbeInfo> list_probes(Harness& harness, int bits) {
    const WorkerRun run = harness.run({.bits = bits, .job = {.task = Task::list_probes}});
    return run.messages.empty() ? std::vector<ProbeInfo>{} : run.messages.front().probes;
}

Survey survey_once(Harness& harness, const Launch& launch) {
    WorkerRun run = harness.run(launch);
    Survey survey;
    survey.library = launch.job.library;
    for (Message& message : run.messages) {
        if (message.survey) {
            survey = std::move(*message.survey);
        }
    }
    survey.output = run.output;
    if (run.interrupted && survey.state == State::skipped) {
        survey.error = "interrupted";
    }
    if (run.incident) {
        if (survey.state == State::skipped) {
            survey.state = run.incident->ending == Ending::hang ? State::hang : State::crash;
        }
        survey.incident = run.incident;
        survey.tally.failures = 1;
    }
    return survey;
}

Survey survey_confirmed(Harness& harness, const Launch& launch) {
    Survey first = survey_once(harness, launch);
    Survey latest = first;
    while (first.tally.failures == 1 && first.tally.attempts <= most_repeats) {
        Survey again = survey_once(harness, launch);
        if (again.state == State::skipped) {
            return first;
        }
        ++first.tally.attempts;
        first.tally.failures += again.tally.failures;
        latest = std::move(again);
    }
    if (!first.tally.intermittent()) {
        return first;
    }
    latest.incident = first.incident;
    latest.tally = first.tally;
    return latest;
}

Loader identify_loader(Harness& harness, const std::string& name, int bits, const system::VariableChanges& variables) {
    Launch launch{.bits = bits,
                  .job = {.task = Task::identify_loader, .library = name, .is_loader = true},
                  .variables = variables};
    launch.vendors.emplace();
    launch.variables["OCL_ICD_FILENAMES"] = std::nullopt;
    launch.variables["OPENCL_LAYERS"] = std::nullopt;
    const WorkerRun run = harness.run(launch);
    Loader loader;
    for (const Message& message : run.messages) {
        loader = message.loader.value_or(loader);
    }
    loader.bits = bits;
    if (run.incident && loader.path.empty()) {
        loader.load_error =
            run.incident->ending == Ending::hang ? "it hangs while loading" : "it ends the process while loading";
        loader.path = run.incident->fault ? run.incident->fault->library : "";
        loader.listing.incident = run.incident;
    }
    return loader;
}

} // namespace cldoctor
