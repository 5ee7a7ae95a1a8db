#include "front/rules/kernel/consequences.hpp"

#include <numeric>

namespace cldoctor {

void order_by_launch(std::vector<Finding>& findings, const std::vector<std::optional<FaultyLaunch>>& launches) {
    std::vector<std::size_t> order(findings.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) {
        const std::optional<FaultyLaunch>& launch = launches[index];
        return launch ? std::tuple(false, launch->process, launch->serial) : std::tuple(true, 0U, 0U);
    });
    std::vector<Finding> ordered;
    std::vector<std::pair<FaultyLaunch, std::size_t>> errors;
    for (const std::size_t index : order) {
        const FaultyLaunch launch = launches[index].value_or(FaultyLaunch());
        const auto cause = std::ranges::find_if(errors, [&](const auto& error) {
            const FaultyLaunch& earlier = error.first;
            return launch.depends_on_values && earlier.process == launch.process && earlier.serial < launch.serial &&
                   earlier.kernel < 64 && (launch.upstream >> earlier.kernel & 1) != 0;
        });
        if (cause != errors.end()) {
            Finding& first = ordered[cause->second];
            // Before the stack, which goes last.
            first.evidence.insert(first.evidence.begin() + (first.evidence.empty() ? 0 : 1),
                                  "It may have led to this: " + findings[index].summary);
            fold_into(first, findings[index]);
            continue;
        }
        if (launches[index] && findings[index].severity == Severity::error) {
            errors.emplace_back(launch, ordered.size());
        }
        ordered.push_back(std::move(findings[index]));
    }
    findings = std::move(ordered);
}

} // namespace cldoctor
