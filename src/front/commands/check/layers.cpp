#include "front/commands/check/layers.hpp"

#include "front/harness/queries.hpp"
#include "front/harness/reduction.hpp"
#include "front/harness/results.hpp"
#include "front/remedies/experiment.hpp"
#include "front/rules/evidence.hpp"

namespace cldoctor {
namespace {

/// What goes wrong for a program that has only these layers.
std::optional<BrokenLayers> trouble_with(Harness& harness, const Facts& facts, const Strings& libraries) {
    const int bits = facts.report.main_bits();
    Change change{.drop = deadly_registrations(facts, bits)};
    for (const Layer& layer : facts.report.layers) {
        if (!includes(libraries, layer.library)) {
            change.dropped_layers.push_back(layer.library);
        }
    }
    const WorkerSetup setup = loader_setup(facts, bits, change);
    const Survey listing = survey_once(harness, setup);
    if (listing.incident) {
        return {{libraries, incident_phrase(*listing.incident), listing.incident->call,
                 incident_evidence(*listing.incident)}};
    }
    if (listing.devices.empty()) {
        return {{libraries, "finds no device", {}, {listing.error}}};
    }
    const auto failed = failed_basic_probe(harness, setup, listing.devices.front());
    if (!failed || !failed->failed()) {
        return std::nullopt;
    }
    return {{libraries, failed->incident ? incident_phrase(*failed->incident) : "fails in " + what_happened(*failed),
             failed->blamed_call(),
             failed->incident ? incident_evidence(*failed->incident) : failure_evidence(failed->failure.value())}};
}

} // namespace

void find_broken_layers(Harness& harness, Facts& facts) {
    Strings suspects;
    for (const Layer& layer : facts.report.layers) {
        if (layer.in_effect) {
            add_once(suspects, layer.library);
        }
    }
    const auto breaks = [&](const Strings& some) { return trouble_with(harness, facts, some).has_value(); };
    if (suspects.empty() || facts.is_windows() || !breaks(suspects) || breaks({})) {
        return;
    }
    Strings guilty;
    do {
        append(guilty, least_subset(suspects, breaks));
        std::erase_if(suspects, [&](const std::string& library) { return includes(guilty, library); });
    } while (!suspects.empty() && breaks(suspects));
    facts.broken_layers = trouble_with(harness, facts, guilty);
    const bool all_by_variable = std::ranges::all_of(facts.report.layers, [&](const Layer& layer) {
        return !includes(guilty, layer.library) || layer.source == "OPENCL_LAYERS";
    });
    // That is for the rule loader-crash, whose id scripts rely on.
    if (all_by_variable && facts.broken_layers && facts.broken_layers->call == "clGetPlatformIDs") {
        facts.broken_layers.reset();
    }
}

} // namespace cldoctor
