#include "front/judging/conclusion.hpp"

#include "front/launches/cures.hpp"

namespace cldoctor::verify {

const Implementation* ReplayDevices::oclgrind(int bits) const {
    const auto found = std::ranges::find_if(
        implementations, [&](const Implementation* each) { return each->is_oclgrind() && each->driver->bits == bits; });
    return found != implementations.end() ? *found : nullptr;
}

std::vector<const Implementation*> ReplayDevices::others_than(const Implementation& own) const {
    std::vector<const Implementation*> others = implementations;
    std::erase_if(others, [&](const Implementation* each) {
        return each->is_oclgrind() || each->driver == own.driver || each->driver->bits != own.driver->bits;
    });
    std::ranges::stable_partition(others, &Implementation::is_safe);
    return others;
}

std::vector<const Implementation*> ReplayDevices::witnesses_for(const Implementation& own) const {
    std::vector<const Implementation*> witnesses = others_than(own);
    std::erase_if(witnesses, [&](const Implementation* each) { return each->family == own.family; });
    return witnesses;
}

std::string ReplayDevices::witness_advice() const {
    Strings here;
    for (const Implementation* each : implementations) {
        const KnownDriver& known = known_driver(*each->driver);
        add_once(here, known.name.empty() || !known.family.empty() ? each->family : known.name);
    }
    Strings absent{"PoCL", std::string(oclgrind_family)};
    std::erase_if(absent, [&](const std::string& family) { return includes(here, family); });
    return fmt::format(
        "Install {}a driver of another maker than {}. It need not be registered: --against names its library.",
        absent.empty() ? "" : join(absent, ", ") + " or ", listed(here));
}

std::string find_cure(const ReplayDevices& devices, const Implementation& own, const Launch& launch,
                      const AnswerTest& works, Conclusion& conclusion) {
    for (compiler::CureCandidate& candidate :
         compiler::cure_candidates(own.driver->platform_of(*own.device), own.claims, launch, conclusion.symptom)) {
        Launch changed = launch;
        changed.options = candidate.options;
        for (CompilationUnit& unit : changed.other_units) {
            unit.options += candidate.options.starts_with(launch.options)
                                ? " " + candidate.options.substr(launch.options.size())
                                : "";
        }
        devices.runner.show("trying cures for " + (launch.kernel.empty() ? "a build" : launch.kernel));
        ++conclusion.cures_tried;
        if (works(devices.runner.run(own, changed,
                                     {compiler::changes_of(candidate.cure), true,
                                      conclusion.symptom == Symptom::hang ? longest_witness_call : 0}))) {
            candidate.cure.verified = true;
            conclusion.cure = std::move(candidate.cure);
            return candidate.name;
        }
    }
    return "";
}

std::uint64_t stack_that_cures(const ReplayDevices& devices, const Implementation& own, const Launch& launch,
                               const AnswerTest& works) {
    // A GPU's kernels do not run on the host's stack, but its compiler does.
    for (const std::uint64_t size : {std::uint64_t{64} << 20, std::uint64_t{1} << 30}) {
        if ((own.is_safe() || launch.kernel.empty()) &&
            works(devices.runner.run(own, launch, {.cold_cache = launch.kernel.empty(), .stack_size = size}))) {
            return size;
        }
    }
    return 0;
}

} // namespace cldoctor::verify
