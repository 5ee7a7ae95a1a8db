#include "front/commands/trace/program_view.hpp"

#include "front/commands/trace/missing_drivers.hpp"
#include "front/knowledge/applications.hpp"
#include "system/files.hpp"

namespace cldoctor {
namespace {

bool may_have_lost_a_device(const Facts& facts, const trace::Facts& traced, const trace::Process& process) {
    std::ptrdiff_t gpus_offered = 0;
    for (const Driver& driver : facts.report.drivers) {
        gpus_offered +=
            driver.bits == process.summary.bits ? std::ranges::count(driver.devices, "gpu", &Device::type) : 0;
    }
    // Distributions install drivers for GPUs that the machine does not have.
    const bool lacks_nothing = !traced.run.failed() && gpus_offered >= std::ssize(facts.report.machine.gpus);
    const auto gave_none = [&](const Driver& driver) {
        const bool is_idle = driver.state == State::no_device || driver.state == State::no_platform;
        return driver.bits == process.summary.bits &&
               (is_idle ? !lacks_nothing : driver.state != State::ok || !has_driver(process, driver));
    };
    const auto is_flawed = [](const Registration& each) { return each.flaw != Flaw::none || !each.in_effect; };
    const auto found_none = [](const trace::AskedDevices& asked) { return asked.found == 0; };
    return (!traced.used_a_device() && !process.made_context) || std::ranges::any_of(facts.report.drivers, gave_none) ||
           std::ranges::any_of(facts.report.registrations, is_flawed) ||
           (!facts.report.machine.gpus.empty() && !lacks_nothing && std::ranges::any_of(process.asked, found_none));
}

Report examine_as(Harness& harness, const Facts& facts, const trace::Process& process) {
    Scope scope{.bits = process.summary.bits, .only_lost_devices = true};
    const Loader* const usual = facts.report.loader_in_use(process.summary.bits);
    if (usual == nullptr || usual->found_by == "option" ||
        system::real_path(usual->path) != system::real_path(process.summary.loader)) {
        scope.loader = process.summary.loader;
    }
    const Variables ours = system::environment();
    const std::unique_ptr<const Variables, void (*)(const Variables*)> restoring(
        &ours, [](const Variables* variables) { system::replace_environment(*variables); });
    system::replace_environment(variables_without_tracing(process));
    return examine_machine(harness, scope);
}

/// Leaves out what did not cost this program a device, and what the search for absent drivers has explained.
void keep_what_concerns(const trace::Facts& traced, const trace::Process& process, Report& view) {
    const auto is_explained = [](const trace::MissingDriver& absence) {
        return absence.cause != trace::MissingDriver::Cause::unknown;
    };
    std::erase_if(view.findings, [&](const Finding& finding) {
        const auto driver = std::ranges::find(view.drivers, finding.driver.value_or(""), &Driver::id);
        const bool got_it = driver != view.drivers.end() && driver->state == State::ok && has_driver(process, *driver);
        const bool told = std::ranges::any_of(traced.absences, [&](const trace::MissingDriver& absence) {
            return is_explained(absence) && finding.driver.value_or(absence.driver) == absence.driver;
        });
        return (got_it && finding.id == "cxx-library-clash") || told || finding.id == "loaders-disagree" ||
               (finding.severity == Severity::note && (traced.used_a_device() || process.made_context));
    });
}

} // namespace

void take_the_programs_view(Harness& harness, Facts& facts, const trace::Facts& traced) {
    const auto process = std::ranges::find_if(traced.processes, &trace::Process::listed_platforms);
    if (process == traced.processes.end()) {
        return;
    }
    if (may_have_lost_a_device(facts, traced, *process)) {
        Report view = examine_as(harness, facts, *process);
        keep_what_concerns(traced, *process, view);
        facts.program_view = std::make_shared<Report>(std::move(view));
    }
    if (const Application* application = application_of(*process);
        application != nullptr && application->settings_file != nullptr) {
        const std::string file = application->settings_file(traced.run.arguments, process->variables);
        facts.application_settings[application->name] = split(system::read_start(file), "\r\n");
    }
}

} // namespace cldoctor
