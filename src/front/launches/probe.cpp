#include "front/launches/probe.hpp"

#include <algorithm>

namespace cldoctor::compiler {
namespace {

std::vector<CompilerProbe>& declared_probes() {
    static std::vector<CompilerProbe> probes;
    return probes;
}

} // namespace

void need(bool claimed, const std::string& feature) {
    if (!claimed) {
        throw Unsupported{feature};
    }
}

bool add_compiler_probe(const char* id, Tier tier, const char* claim, const char* rule, const char* affects,
                        Tests (*make)(const DeviceClaims&)) {
    const CompilerProbe probe{
        {.id = id,
         .claim = claim,
         .since = 11,
         .call = "clBuildProgram",
         .rule = rule,
         .affects = affects,
         .avoid = "Use another device for such kernels.",
         .severity = std::string_view(id) == arithmetic_probe ? Severity::error : Severity::warning,
         .tier = tier,
         .phase = Phase::last},
        make};
    const auto order = [](const CompilerProbe& each) { return std::tie(each.info.tier, each.info.id); };
    declared_probes().insert(std::ranges::upper_bound(declared_probes(), order(probe), {}, order), probe);
    return true;
}

const std::vector<CompilerProbe>& compiler_probes() { return declared_probes(); }

const CompilerProbe* find_compiler_probe(const std::string& id) {
    const auto found = std::ranges::find(compiler_probes(), id, [](const CompilerProbe& each) { return each.info.id; });
    return found != compiler_probes().end() ? &*found : nullptr;
}

} // namespace cldoctor::compiler
