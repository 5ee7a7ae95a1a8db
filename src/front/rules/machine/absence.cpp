// What is said of an empty platform or machine when no other rule knows the cause.

#include "front/knowledge/known_drivers.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/idle_gpus.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

bool is_on_wsl2(const Machine& machine) {
    return machine.sandbox == "wsl2" || (machine.sandbox == "container" && contains(machine.kernel, "microsoft"));
}

std::string wsl2_sentence(const Machine& machine) {
    return fmt::format("{}, where NVIDIA offers CUDA but no OpenCL; Intel's intel-opencl-icd does work.",
                       machine.sandbox == "wsl2" ? "This is WSL2"
                                                 : "The container's host is Windows, as under Docker Desktop");
}

} // namespace

RULE("driver-has-no-device", Rank::symptom, Severity::warning, Blame::undetermined,
     "A driver loads but offers no device. That is legal, and normal where its hardware is absent. Programs that take "
     "the first platform and give up when it is empty fail because of it.") {
    for (const Driver& driver : facts.report.drivers) {
        if (driver.state != State::no_device && driver.state != State::no_platform) {
            continue;
        }
        Draft& draft = drafts.add(driver, fmt::format("{}, which loads but {}.", registered_phrase(facts, driver),
                                                      driver_failure_phrase(facts, driver)));
        draft.finding.evidence = driver_failure_evidence(facts, driver);
        if (is_on_wsl2(facts.report.machine)) {
            draft.finding.evidence.emplace_back(wsl2_sentence(facts.report.machine));
        }
        // Mesa installs its drivers whatever the hardware.
        if (known_driver(driver).family == mesa_family && facts.has_usable_device()) {
            draft.finding.severity = Severity::note;
        }
        // A driver whose vendor has a GPU here is wanted, whatever keeps the two apart.
        const bool is_wanted = std::ranges::count(idle_gpus(facts), &driver, &IdleGpu::driver) > 0;
        if (!driver.registrations.empty() && !is_wanted) {
            draft.remedies.push_back(
                disable_registrations(facts, driver.registrations, Goal::nothing_lost, driver.bits));
            draft.remedies.back().text.insert(0, "If this machine lacks its hardware, the driver is of no use. ");
        }
        draft.remedies.push_back({"Check that this driver supports the machine's hardware, or install one that does."});
    }
}

RULE("no-driver", Rank::last, Severity::error, Blame::installation,
     "No OpenCL driver is registered, so every program finds zero platforms and gets error -1001. The loader alone "
     "offers no device. PoCL is a driver that needs no GPU.") {
    if (facts.has_usable_device() || facts.report.interrupted) {
        return;
    }
    const Lookup lookup = facts.lookup();
    const int bits = facts.report.main_bits();
    Draft& draft =
        drafts.add(no_device_subject, fmt::format("No {}-bit OpenCL driver is registered in {}.", bits, lookup.place));
    draft.finding.evidence = {lookup.variable.empty()
                                  ? "That is where the loader looks by default."
                                  : "The loader looks there because " + lookup.variable + " says so."};
    if (!lookup.variable.empty()) {
        draft.remedies.push_back(change_variables("Let the loader look in its usual folder.",
                                                  {{lookup.variable, std::nullopt}}, Goal::more_devices, bits));
    }
    const std::string& sandbox = facts.report.machine.sandbox;
    if (is_on_wsl2(facts.report.machine)) {
        draft.finding.evidence.push_back(wsl2_sentence(facts.report.machine));
    }
    if (!sandbox.empty() && sandbox != "wine" && sandbox != "wsl2") {
        draft.finding.evidence.push_back("This is a " + sandbox + ", which does not see the host's drivers.");
    }
    draft.remedies.push_back(bits == 32 || sandbox == "flatpak"
                                 ? Remedy{"Install a driver that programs here can load."}
                                 : install(facts, "Install a driver. This one runs on the CPU.",
                                           {"pocl-opencl-icd", "pocl", "pocl", "pocl"}));
}

RULE("no-32-bit-opencl", Rank::last, Severity::note, Blame::installation,
     "32-bit programs need a 32-bit loader and a 32-bit driver; with only 64-bit drivers they get error -1001. Few "
     "machines have either, and it matters only if you run 32-bit programs, for instance under Wine.") {
    const Loader* loader = facts.report.loader_in_use(32);
    const bool has_driver =
        std::ranges::any_of(facts.report.drivers, [](const Driver& driver) { return driver.bits == 32; });
    if (facts.report.main_bits() == 32 || loader == nullptr || (has_driver && !loader->path.empty()) ||
        !facts.has_usable_device()) {
        return;
    }
    const std::string lack = has_driver             ? "there is no 32-bit loader"
                             : loader->path.empty() ? "there is no 32-bit loader or driver"
                                                    : "no 32-bit driver is registered, so they get -1001";
    Draft& draft = drafts.add("32 bits", "32-bit programs have no OpenCL: " + lack + ".");
    draft.finding.bits = 32;
    draft.finding.evidence = {loader->path.empty() ? loader->load_error
                                                   : loader_phrase(*loader) + ": " + loader->listing.error};
    draft.remedies = {{"If you need it, install the 32-bit builds of the loader and of your GPU's driver."}};
}

} // namespace cldoctor
