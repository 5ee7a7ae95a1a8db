// Platforms that are older than programs may assume.

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"
#include "opencl/entry_table.hpp"
#include "opencl/version.hpp"

namespace cldoctor {
namespace {

Draft& about_platform(Drafts& drafts, const Driver& driver, const Platform& platform, std::string summary) {
    Draft& draft = drafts.add(fmt::format("version {} {}", driver.id, platform.name), std::move(summary));
    draft.finding.driver = driver.id;
    draft.finding.library = driver.library;
    return draft;
}

} // namespace

RULE("old-platform", Rank::symptom, Severity::warning, Blame::installation,
     "A platform implements an older OpenCL than today's headers offer. Loaders do not check versions, so a newer call "
     "jumps through an empty or missing slot of the driver's table and the program crashes, with no fault of the "
     "driver's. cldoctor never makes such calls. Before OpenCL 1.2 this is a warning, and otherwise a note.") {
    for (const Driver& driver : facts.report.drivers) {
        for (std::size_t index = 0; index < driver.platforms.size(); ++index) {
            const Platform& platform = driver.platforms[index];
            const auto version = parse_version(platform.version);
            const Strings calls = calls_newer_than(version.value_or(version_of(3, 0)));
            if (calls.empty() || std::ranges::find(driver.devices, index, &Device::platform) == driver.devices.end()) {
                continue;
            }
            Strings commonest{"clCreateUserEvent",     "clEnqueueMarkerWithWaitList",
                              "clEnqueueFillBuffer",   "clCreateCommandQueueWithProperties",
                              "clCreateProgramWithIL", "clCreateBufferWithProperties"};
            std::erase_if(commonest, [&](const std::string& call) { return !includes(calls, call); });
            commonest.resize(std::min<std::size_t>(commonest.size(), 3));
            Draft& draft = about_platform(
                drafts, driver, platform,
                fmt::format("{} is too old for programs that call {} or anything else newer than OpenCL {}.",
                            driver_name(facts, driver), join(commonest, ", "), version_text(*version)));
            draft.finding.severity = *version < version_of(1, 2) ? Severity::warning : Severity::note;
            draft.finding.evidence = {fmt::format("{} reports \"{}\".", platform.name, platform.version),
                                      "Programs must not call: " + join(calls, ", ") + "."};
            draft.remedies = {
                {"Install a newer driver, or have the program check CL_PLATFORM_VERSION before these calls."}};
        }
    }
}

RULE("malformed-version", Rank::symptom, Severity::warning, Blame::driver,
     "A platform's version must read \"OpenCL MAJOR.MINOR\", and this one does not. Programs and bindings parse that "
     "text to decide what they may call. cldoctor treats the platform as OpenCL 1.0.") {
    for (const Driver& driver : facts.report.drivers) {
        for (const Platform& platform : driver.platforms) {
            if (!parse_version(platform.version)) {
                Draft& draft =
                    about_platform(drafts, driver, platform,
                                   fmt::format("{} gives its version as \"{}\", which programs cannot parse.",
                                               driver_name(facts, driver), platform.version.substr(0, 80)));
                draft.finding.call = "clGetPlatformInfo";
                draft.finding.evidence = {"Specification: \"Querying Platform Info\"."};
                draft.remedies = {{"Report this to the driver's makers."}};
            }
        }
    }
}

} // namespace cldoctor
