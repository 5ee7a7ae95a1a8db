#include "front/commands/verify/verification.hpp"

#include <fmt/core.h>

#include "front/commands/trace/examination.hpp"
#include "front/inventory/drivers.hpp"
#include "front/rules/verdict.hpp"
#include "protocol/packing.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

/// The machine's drivers, and those that are used for replays although no loader knows them.
class Witnesses {
public:
    Witnesses(Harness& harness, const Report& report, const Strings& against) : harness_(harness), report_(report) {
        for (const std::string& library : against) {
            if (const Driver& driver = add(library, report.main_bits()); driver.devices.empty()) {
                throw UnusableWitness(fmt::format("--against {} gives no device{}", library,
                                                  driver.error.empty() ? "" : ": " + driver.error));
            }
        }
        const auto is_oclgrind = [](const Driver* driver) {
            return std::ranges::count(driver->platforms, oclgrind_family, driver_family) > 0;
        };
        if (const auto oclgrind = find_oclgrind(); oclgrind && std::ranges::none_of(all(), is_oclgrind)) {
            add(*oclgrind, report.main_bits());
        }
    }

    /// A program can have drivers that cldoctor's own environment lacks.
    void add_those_of(const trace::Facts& traced) {
        for (const trace::Process& process : traced.processes) {
            for (const std::string& library :
                 process.kernels.empty() && traced.captures == 0 ? Strings() : process.platform_libraries) {
                if (std::ranges::none_of(all(), [&](const Driver* driver) {
                        return driver->reached_through ||
                               (!driver->devices.empty() &&
                                std::ranges::count(driver->platforms, library, &Platform::library) > 0);
                    })) {
                    add(library, process.summary.bits);
                }
            }
        }
    }

    [[nodiscard]] std::vector<const Driver*> all() const {
        std::vector<const Driver*> drivers;
        const auto address = [](const Driver& driver) { return &driver; };
        std::ranges::transform(report_.drivers, std::back_inserter(drivers), address);
        std::ranges::transform(unregistered, std::back_inserter(drivers), address);
        return drivers;
    }

    std::deque<Driver> unregistered;

private:
    const Driver& add(const std::string& library, int bits) {
        const std::vector<const Driver*> known = all();
        Driver driver = examine_named_driver(harness_, library, bits, known);
        const auto same = std::ranges::find_if(known, [&](const Driver* other) {
            return other->bits == bits && !other->devices.empty() && lists(*other, driver);
        });
        return same != known.end() ? **same : unregistered.emplace_back(std::move(driver));
    }

    Harness& harness_;
    const Report& report_;
};

VerifyFacts concluded(Facts& facts, const Witnesses& witnesses, verify::Results results) {
    Report& report = facts.report;
    verify::Files files = std::move(results.files);
    report.verification = results.summary;
    report.interrupted = system::interruption() != 0;
    facts.verified = std::make_shared<verify::Results>(std::move(results));
    report.findings = find_faults(facts, {});
    report.verdict = verdict_of(facts);
    report.drivers.insert(report.drivers.end(), witnesses.unregistered.begin(), witnesses.unregistered.end());
    return {std::move(report), std::move(files)};
}

std::string limits_text(const verify::Settings& settings) {
    const trace::CaptureRequest& capture = settings.capture;
    return fmt::format("launches {} to {} of each kernel, {} MiB for each and {} MiB in all, {} s of replays",
                       capture.first_launch, capture.last_launch, capture.launch_mebibytes, capture.disk_mebibytes,
                       settings.seconds);
}

} // namespace

VerifyFacts verify_program(Harness& harness, const Scope& scope, trace::Request request, verify::Settings settings,
                           const Strings& against) {
    Facts facts = take_inventory_only(harness, scope);
    Witnesses witnesses(harness, facts.report, against);
    const system::GuardedFolder folder;
    if (folder.path().empty() || !write_packed(folder.path() / trace::capture_request_file, settings.capture)) {
        throw std::runtime_error("there is no writable temporary folder with free space; set TMPDIR to one");
    }
    request.capture_folder = folder.path().string();
    harness.report_progress("");
    trace_program(harness, facts, request);
    witnesses.add_those_of(*facts.trace);
    settings.is_selected = [&](const Device& device) { return facts.is_selected(device); };
    verify::Verifier verifier(harness, facts.report, witnesses.all(), settings);
    verifier.add_captured(*request.capture_folder, *facts.trace);
    verify::Results results = verifier.judge_all();
    results.summary.limits = limits_text(settings);
    return concluded(facts, witnesses, std::move(results));
}

VerifyFacts verify_bundle(Harness& harness, const Scope& scope, const std::vector<SavedLaunch>& launches,
                          verify::Settings settings, const Strings& against) {
    Facts facts = take_inventory_only(harness, scope);
    const Witnesses witnesses(harness, facts.report, against);
    facts.trace = std::make_shared<trace::Facts>();
    facts.is_bundle_empty = launches.empty();
    settings.is_selected = [&](const Device& device) { return facts.is_selected(device); };
    verify::Verifier verifier(harness, facts.report, witnesses.all(), settings);
    verifier.add_saved(launches);
    return concluded(facts, witnesses, verifier.judge_all());
}

} // namespace cldoctor
