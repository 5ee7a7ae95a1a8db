// Layers, which the loader puts between every program and its driver.

#include <boost/algorithm/string/predicate.hpp>

#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

Remedy switch_layers_off(const Facts& facts, const Strings& libraries) {
    Remedy remedy{"Switch the layer off, or update the tool that it came with."};
    Strings kept;
    bool in_variable = false;
    for (const Layer& layer : facts.report.layers) {
        const bool goes = includes(libraries, layer.library);
        if (layer.source == "OPENCL_LAYERS") {
            in_variable = in_variable || goes;
            append(kept, goes ? Strings() : Strings{layer.library});
        } else if (goes && facts.is_windows()) {
            remedy.steps.emplace_back(fmt::format("reg delete {} /v {} /f /reg:{}", cmd_word(layer.source),
                                                  cmd_word(layer.library), layer.bits));
        } else if (goes) {
            remedy.steps.emplace_back(RemedyStep::Kind::rename_file, layer.source, layer.source + ".disabled",
                                      !layer.writable);
        }
    }
    if (in_variable) {
        remedy.steps.emplace_back(RemedyStep::Kind::set_variable, "OPENCL_LAYERS",
                                  kept.empty() ? std::nullopt
                                               : std::optional(join(kept, facts.is_windows() ? ";" : ":")));
    }
    if (!facts.is_windows()) {
        remedy.trial = {Goal::loader_works, facts.report.main_bits(), "", {.dropped_layers = libraries}};
    }
    return remedy;
}

/// On Windows no child can be shown another registry, so only a stack can tell.
std::optional<BrokenLayers> layer_in_the_stack(const Facts& facts) {
    const auto& incident = facts.loader().listing.incident;
    for (const Layer& layer : facts.report.layers) {
        if (facts.is_windows() && incident && incident->fault &&
            boost::iequals(file_name(incident->fault->library), file_name(layer.library))) {
            return {{{layer.library}, incident_phrase(*incident), incident->call, incident_evidence(*incident)}};
        }
    }
    return std::nullopt;
}

} // namespace

RULE(
    "layer-broken", Rank::cause, Severity::error, Blame::installation,
    "The loader puts layers, such as profilers, between every program and its driver. They come from .lay files in "
    "/etc/OpenCL/layers or OPENCL_LAYER_PATH, from the registry, or from OPENCL_LAYERS. With this one the basic probes "
    "fail, and without it they pass.") {
    const auto broken = facts.broken_layers ? facts.broken_layers : layer_in_the_stack(facts);
    if (!broken) {
        return;
    }
    Draft& draft =
        drafts.add(fmt::format("together {}", facts.report.main_bits()),
                   fmt::format("With the layer {}, a program {}.", listed(broken->libraries), broken->symptom));
    draft.finding.library = broken->libraries.front();
    draft.finding.call = broken->call;
    draft.costs_device = true;
    for (const Layer& layer : facts.report.layers) {
        if (includes(broken->libraries, layer.library)) {
            draft.finding.evidence.push_back(fmt::format("{} names {}.", layer.source, layer.library));
        }
    }
    append(draft.finding.evidence, broken->evidence);
    draft.remedies = {switch_layers_off(facts, broken->libraries)};
}

RULE("layer-missing", Rank::symptom, Severity::note, Blame::installation,
     "The system registers a layer whose library is gone. The loader leaves it out without a word, so only the tool "
     "that "
     "installed it is affected.") {
    for (const Layer& layer : facts.report.layers) {
        if (layer.in_effect && layer.source != "OPENCL_LAYERS" && has_folder(layer.library) &&
            facts.path_exists.contains(layer.library) && !facts.path_exists.at(layer.library)) {
            Draft& draft =
                drafts.add("layer " + layer.library,
                           fmt::format("{} names the layer {}, which does not exist.", layer.source, layer.library));
            draft.finding.library = layer.library;
            draft.remedies = {switch_layers_off(facts, {layer.library})};
            draft.remedies.front().trial.reset();
        }
    }
}

} // namespace cldoctor
