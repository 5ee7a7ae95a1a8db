#include "worker/probe.hpp"

#include <algorithm>
#include <tuple>

#include "opencl/version.hpp"

namespace cldoctor {
namespace {

std::vector<Probe>& declared_probes() {
    static std::vector<Probe> probes;
    return probes;
}

template <class T> Trait setting(T ProbeInfo::*field, T value) {
    return [field, value = std::move(value)](ProbeInfo& info) { info.*field = value; };
}

} // namespace

bool add_probe(const char* id, const char* claim, Trait (*trait)(), void (*body)(Session&)) {
    return add_probe(id, claim, trait(), body);
}

bool add_probe(std::string_view id, std::string_view claim, const Trait& trait, std::function<void(Session&)> body) {
    ProbeInfo info{.id = std::string(id), .claim = std::string(claim)};
    trait(info);
    info.severity = info.doubt.empty() ? info.severity : Severity::note;
    declared_probes().push_back({info, std::move(body)});
    return true;
}

const std::vector<Probe>& probes_in_order() {
    static const std::vector<Probe> ordered = [] {
        std::vector<Probe> probes = declared_probes();
        std::ranges::stable_sort(probes, {}, [](const Probe& probe) {
            const ProbeInfo& info = probe.info;
            return std::tuple(info.phase, info.composite, info.proves, info.tier, info.id.substr(0, info.id.find('.')));
        });
        return probes;
    }();
    return ordered;
}

Trait traits(std::initializer_list<Trait> all) {
    return [all = std::vector(all)](ProbeInfo& info) {
        for (const Trait& trait : all) {
            trait(info);
        }
    };
}

Trait since(int major, int minor) { return setting(&ProbeInfo::since, version_of(major, minor)); }

Trait tests(std::string_view call) { return setting(&ProbeInfo::call, std::string(call)); }

Trait rule(std::string_view section) { return setting(&ProbeInfo::rule, std::string(section)); }

Trait affects(std::string_view programs, std::string_view avoid) {
    return traits(
        {setting(&ProbeInfo::affects, std::string(programs)), setting(&ProbeInfo::avoid, std::string(avoid))});
}

Trait proves(BasicStep step) { return setting(&ProbeInfo::proves, step); }

Trait severity(Severity level) { return setting(&ProbeInfo::severity, level); }

Trait tier(Tier tier) { return setting(&ProbeInfo::tier, tier); }

Trait phase(Phase phase) { return setting(&ProbeInfo::phase, phase); }

Trait composite(std::string_view other_join) {
    return traits({setting(&ProbeInfo::composite, true), setting(&ProbeInfo::other_join, std::string(other_join))});
}

Trait spoils_context() { return traits({setting(&ProbeInfo::spoils, true), phase(Phase::alone)}); }

Trait arguable(std::string_view doubt) { return setting(&ProbeInfo::doubt, std::string(doubt)); }

Trait left_open() { return traits({setting(&ProbeInfo::open, true), phase(Phase::alone), severity(Severity::note)}); }

} // namespace cldoctor
