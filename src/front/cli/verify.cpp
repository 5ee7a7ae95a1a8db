#include <fmt/core.h>

#include "front/cli/commands.hpp"
#include "front/cli/delivery.hpp"
#include "front/commands/verify/verification.hpp"
#include "system/archive.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

verify::Settings settings_of(const Options& options) {
    verify::Settings settings{.risky = options.risky, .makes_bundle = wants_bundle(options)};
    trace::CaptureRequest& capture = settings.capture = launches_asked_for(options);
    settings.seconds = options.seconds.value_or(settings.seconds);
    capture.kernel_globs = options.kernel_globs;
    capture.screened_mebibytes = options.launch_memory.value_or(capture.screened_mebibytes);
    return settings;
}

VerifyFacts verified_by(Harness& harness, const Options& options, const Scope& scope) {
    const verify::Settings settings = settings_of(options);
    const std::string& input = options.inputs.front();
    try {
        if (!options.verifies_bundle) {
            return verify_program(harness, scope, trace_request_of(options), settings, options.against);
        }
        if (!system::path_exists(input)) {
            throw system::UnreadableArchive("does not exist");
        }
        Strings edited;
        const std::vector<SavedLaunch> launches = verify::load_bundle(input, &edited);
        system::catch_interrupts();
        VerifyFacts verified = verify_bundle(harness, scope, launches, settings, options.against);
        Verification& verification = verified.report.verification.value();
        verification.bundle = input;
        if (!edited.empty()) {
            verification.limits = "no saved answers for what has been edited: " + listed(edited);
        }
        return verified;
    } catch (const system::ProgramUnavailable& error) {
        throw UsageError(fmt::format("cannot run {}: {}", input, error.what()));
    } catch (const system::UnreadableArchive& error) {
        throw UsageError(fmt::format("{} {}", input, error.what()));
    } catch (const UnusableWitness& error) {
        throw UsageError(error.what());
    }
}

} // namespace

int verify_command(const Options& options) {
    const ReportOutput delivery(options);
    Scope scope = scope_of(options);
    scope.list_only = true;
    VerifyFacts verified;
    {
        ProgressLine progress(options);
        // The program's limit may be far too short for a compiler in a worker.
        Harness harness(std::max(options.timeout, Options{}.timeout), options.jobs,
                        [&](const std::string& activity) { progress.show(activity); });
        verified = verified_by(harness, options, scope);
    }
    const bool failed = verified.report.program && verified.report.program->failed();
    const int status =
        delivery.deliver(std::move(verified.report), options.verifies_bundle ? stdout : stderr, verified.files);
    if (!verified.files.empty()) {
        (void)std::fputs("The zip holds the source and the data of the kernels that went wrong. Share it only if you "
                         "may share those.\n",
                         stderr);
    }
    return std::max<int>(status, failed ? exit_findings : exit_clean);
}

} // namespace cldoctor
