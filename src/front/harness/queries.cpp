#include "front/harness/queries.hpp"

namespace cldoctor {

std::vector<ProbeInfo> list_probes(Harness& harness, int bits) {
    const WorkerRun run = harness.run({.bits = bits, .job = {.task = Task::list_probes}});
    return run.messages.empty() ? std::vector<ProbeInfo>{} : run.messages.front().probes;
}

Survey survey_once(Harness& harness, const WorkerSetup& setup) {
    const WorkerRun run = harness.run(setup);
    const std::vector<Survey> sent = run.all(&Message::survey);
    Survey survey = sent.empty() ? Survey{.library = setup.job.library} : sent.back();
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

Survey survey_confirmed(Harness& harness, const WorkerSetup& setup) {
    return confirm_survey(harness, setup, survey_once(harness, setup));
}

Survey confirm_survey(Harness& harness, const WorkerSetup& setup, Survey first) {
    Survey latest = first;
    while (first.tally.failures == 1 && first.tally.attempts <= most_repeats) {
        Survey again = survey_once(harness, setup);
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
    WorkerSetup setup{.bits = bits,
                      .job = {.task = Task::identify_loader, .library = name, .is_loader = true},
                      .variables = variables};
    setup.vendors.emplace();
    setup.system_layers.emplace();
    setup.variables["OCL_ICD_FILENAMES"] = std::nullopt;
    setup.variables["OPENCL_LAYERS"] = std::nullopt;
    const WorkerRun run = harness.run(setup);
    const std::vector<Loader> sent = run.all(&Message::loader);
    Loader loader = sent.empty() ? Loader() : sent.back();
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
