// What the options ask to have examined.

#include <random>

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "system/binary.hpp"

namespace cldoctor {
namespace {

constexpr double default_stress_seconds = 10;

/// The one probe that `repro` is asked for.
std::vector<ProbeInfo> probe_to_reproduce(const Options& options) {
    const std::string id = options.topic == "stress" ? random_graphs_probe : options.topic;
    std::vector<ProbeInfo> probes = all_probes();
    std::erase_if(probes, [&](const ProbeInfo& probe) { return probe.id != id; });
    if (probes.empty()) {
        throw UsageError(fmt::format("no probe is called {}; `cldoctor probes` lists them", shell_word(id)));
    }
    if (probes.front().tier == Tier::risky && !options.risky) {
        throw UsageError(id + " misuses or faults a device on purpose, so it needs --risky");
    }
    return probes;
}

} // namespace

Scope scope_of(const Options& options) {
    Scope scope{.list_only = options.command == "list", .bits = options.bits, .device = options.device};
    if (options.loader) {
        scope.loader = std::filesystem::absolute(Path(*options.loader)).lexically_normal().string();
        const int bits = system::inspect_binary(*scope.loader).bits;
        if (bits != 0 && options.bits.value_or(bits) != bits) {
            throw UsageError(fmt::format("{} is a {}-bit library, which contradicts --bits", *options.loader, bits));
        }
        scope.bits = bits != 0 ? bits : options.bits.value_or(own_bits);
    }
    if (options.command == "stress") {
        scope.probes = select_probes(all_probes(), {.probe_globs = {random_graphs_probe}}, false);
    } else if (!scope.list_only) {
        scope.probes =
            options.command == "repro" ? probe_to_reproduce(options) : select_probes(all_probes(), options, true);
    }
    const bool stress =
        options.command == "stress" || (options.command == "repro" && scope.probes[0].id == random_graphs_probe);
    scope.seed = options.seed.value_or(stress ? std::random_device()() % 1'000'000'000 : scope.seed);
    scope.seconds = options.seconds.value_or(stress ? default_stress_seconds : scope.seconds);
    return scope;
}

} // namespace cldoctor
