#include "worker/probe.hpp"

#include <algorithm>
#include <tuple>

#include "cl/version.hpp"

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

bool add_probe(const std::string& id, const std::string& claim, const Trait& trait,
               std::function<void(Session&)> body) {
    ProbeInfo info{.id = id, .claim = claim};
    trait(info);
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

Trait traits(std::vector<Trait> all) {
    return [all = std::move(all)](ProbeInfo& info) {
        for (const Trait& trait : all) {
            trait(info);
        }
    };
}

Trait since(int major, int minor) { return setting(&ProbeInfo::since, version_of(major, minor)); }

Trait tests(std::string call) { return setting(&ProbeInfo::call, std::move(call)); }

Trait rule(std::string section) { return setting(&ProbeInfo::rule, std::move(section)); }

Trait affects(std::string programs, std::string avoid) {
    return traits({setting(&ProbeInfo::affects, std::move(programs)), setting(&ProbeInfo::avoid, std::move(avoid))});
}

Trait proves(Basis basis) { return setting(&ProbeInfo::proves, basis); }

Trait severity(Severity level) { return setting(&ProbeInfo::severity, level); }

Trait tier(Tier tier) { return setting(&ProbeInfo::tier, tier); }

Trait phase(Phase phase) { return setting(&ProbeInfo::phase, phase); }

Trait composite(std::string other_join) {
    return traits({setting(&ProbeInfo::composite, true), setting(&ProbeInfo::other_join, std::move(other_join))});
}

Trait spoils_context() { return traits({setting(&ProbeInfo::spoils, true), phase(Phase::alone)}); }

Trait left_open() { return traits({setting(&ProbeInfo::open, true), phase(Phase::alone), severity(Severity::note)}); }

} // namespace cldoctor
