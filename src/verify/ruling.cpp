#include "verify/ruling.hpp"

#include "compiler/cures.hpp"

namespace cldoctor::verify {

const Implementation* Bench::oclgrind(int bits) const {
    const auto found = std::ranges::find_if(
        implementations, [&](const Implementation* each) { return each->is_oclgrind() && each->driver->bits == bits; });
    return found != implementations.end() ? *found : nullptr;
}

std::vector<const Implementation*> Bench::others_than(const Implementation& own) const {
    std::vector<const Implementation*> others = implementations;
    std::erase_if(others, [&](const Implementation* each) {
        return each->is_oclgrind() || each->driver == own.driver || each->driver->bits != own.driver->bits;
    });
    std::ranges::stable_partition(others, &Implementation::is_safe);
    return others;
}

void find_cure(const Bench& bench, const Implementation& own, const std::function<bool(const Answer&)>& works,
               Ruling& ruling) {
    const Launch& launch = ruling.launch;
    for (compiler::CureCandidate& candidate :
         compiler::cure_candidates(own.driver->platform_of(*own.device), own.claims, launch, ruling.symptom)) {
        Launch changed = launch;
        changed.options = candidate.options;
        for (CompilationUnit& unit : changed.other_units) {
            unit.options += candidate.options.starts_with(launch.options)
                                ? " " + candidate.options.substr(launch.options.size())
                                : "";
        }
        bench.replayer.show("trying cures for " + (launch.kernel.empty() ? "a build" : launch.kernel));
        ++ruling.cures_tried;
        if (works(bench.replayer.run(own, changed,
                                     {compiler::changes_of(candidate.cure), true,
                                      ruling.symptom == Symptom::hang ? longest_witness_call : 0}))) {
            candidate.cure.verified = true;
            ruling.cure = std::move(candidate.cure);
            return;
        }
    }
}

} // namespace cldoctor::verify
