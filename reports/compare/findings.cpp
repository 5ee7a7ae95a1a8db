#include "compare/findings.hpp"

#include <set>

#include <fmt/core.h>

#include "compare/identities.hpp"

namespace cldoctor {
namespace {

/// One of the faults that a finding stands for.
struct ReportedFault {
    const Finding* finding = nullptr;
    Identity identity;
    bool is_first = false;
    const Finding* match = nullptr; ///< The finding that has it in the other report.
};

std::vector<ReportedFault> faults_in(const Report& report) {
    std::vector<ReportedFault> faults;
    for (const Finding& finding : report.findings) {
        for (Identity& identity : identities_of(finding)) {
            faults.push_back({&finding, std::move(identity), faults.empty() || faults.back().finding != &finding});
        }
    }
    return faults;
}

bool has_word_size(const Report& report, int bits) {
    return std::ranges::count(report.machine.word_sizes, bits, &WordSize::bits) > 0;
}

std::vector<KernelCheck> kernels_in(const Report& report) {
    std::vector<KernelCheck> kernels = report.verification.value_or(Verification()).kernels;
    for (const SanitizedKernel& kernel :
         report.sanitization && !report.verification ? report.sanitization->kernels : std::vector<SanitizedKernel>()) {
        const bool is_whole = kernel.checked == kernel.launches && kernel.in_part.empty();
        kernels.push_back({.name = kernel.name,
                           .checked = kernel.checked,
                           .skipped = std::vector<SkippedCheck>(is_whole ? 0 : 1, SkippedCheck::undefined_behaviour)});
    }
    return kernels;
}

class FindingDiffer {
public:
    FindingDiffer(const Report& before, const Report& after, const std::vector<DevicePair>& pairs)
        : before_(before), after_(after), pairs_(pairs), earlier_(faults_in(before)), later_(faults_in(after)),
          kernels_(kernels_in(after)), is_repeated_(not_repeated(before, after).empty()) {}

    std::vector<Difference> all(std::optional<Severity> failing) {
        std::ranges::for_each(later_, [&](ReportedFault& fault) { find_match(fault); });
        std::vector<Difference> found;
        bool is_known_from_text = false;
        for (const ReportedFault& fault : later_) {
            const Finding& later = *fault.finding;
            if (fault.is_first) {
                is_known_from_text = fault.match != nullptr && fault.match->identities.empty();
            }
            // An older report has no trace of what its findings stood for without telling.
            if (is_new(fault) && !(fault.identity.is_folded && is_known_from_text)) {
                const bool worse = failing && later.severity >= *failing && could_have_been_found(later);
                found.push_back({worse ? Effect::worse : Effect::added, Aspect::finding, later.driver.value_or(""),
                                 later.bits.value_or(0), later.id, "", line_for(fault)});
            }
        }
        for (const ReportedFault& fault : earlier_) {
            const Finding& earlier = *fault.finding;
            if (is_gone(fault)) {
                found.push_back({Effect::better, Aspect::finding, earlier.driver.value_or(""), earlier.bits.value_or(0),
                                 earlier.id, line_for(fault), ""});
            }
        }
        return found;
    }

private:
    static std::string line_for(const ReportedFault& fault) {
        const std::string& place = fault.identity.place;
        const std::string own = fault.is_first ? ""
                                               : fmt::format("{}{}, as part of: ", identity_text(fault.identity),
                                                             place.empty() ? "" : ", at " + place);
        return fmt::format("{}: {}{}", name_of(fault.finding->severity), own, fault.finding->summary);
    }

    [[nodiscard]] bool is_same_driver(const Finding& earlier, const Finding& later) const {
        const auto is_paired = [&](const DevicePair& pair) {
            return pair.before.driver != nullptr && pair.after.driver != nullptr &&
                   pair.after.driver->id == later.driver;
        };
        const auto pairs_them = [&](const DevicePair& pair) {
            return is_paired(pair) && pair.before.driver->id == earlier.driver;
        };
        return std::ranges::any_of(pairs_, is_paired) ? std::ranges::any_of(pairs_, pairs_them)
                                                      : earlier.driver == later.driver;
    }

    /// Folders differ among machines, so files go by their names.
    [[nodiscard]] bool has_same_owner(const Finding& earlier, const Finding& later) const {
        const auto file_of = [](const Finding& finding) {
            return file_name(finding.registration.value_or(finding.library.value_or("")));
        };
        return is_same_driver(earlier, later) && (later.driver || file_of(earlier) == file_of(later));
    }

    /// An earlier fault excuses one later fault, so a second of the same identity is new. It excuses any number where
    /// probes tell them apart, or where the earlier run did not look at their word size.
    void find_match(ReportedFault& fault) {
        const Finding& later = *fault.finding;
        const bool may_share =
            !later.probes.empty() || (!after_.program && later.bits && !has_word_size(before_, *later.bits));
        ReportedFault* best = nullptr;
        std::tuple<int, bool, bool, bool> best_fit;
        for (ReportedFault& other : earlier_) {
            const Finding& earlier = *other.finding;
            if ((other.match != nullptr && !may_share) || (!earlier.probes.empty() && !later.probes.empty())) {
                continue;
            }
            const auto common =
                parts_in_common(other.identity, fault.identity, earlier.identities.empty() || later.identities.empty());
            const std::tuple fit(common.value_or(0), earlier.severity >= later.severity,
                                 earlier.severity == later.severity, earlier.bits == later.bits);
            if (common && (best == nullptr || fit > best_fit) && has_same_owner(earlier, later)) {
                best = &other;
                best_fit = fit;
            }
        }
        if (best != nullptr) {
            best->match = may_share && later.probes.empty() ? best->match : &later;
            fault.match = best->finding;
        }
    }

    [[nodiscard]] bool ran_before(const std::string& probe) const {
        return std::ranges::count(before_.results, probe, &Result::probe) > 0;
    }

    /// A probe that a driver still fails is the same defect, even if a crash has become an error code.
    [[nodiscard]] bool is_new(const ReportedFault& fault) const {
        const Finding& later = *fault.finding;
        if (fault.match != nullptr && fault.match->severity >= later.severity) {
            return false;
        }
        const auto is_known = [&](const std::string& probe) {
            return std::ranges::any_of(before_.findings, [&](const Finding& earlier) {
                return includes(earlier.probes, probe) && earlier.severity >= later.severity &&
                       has_same_owner(earlier, later);
            });
        };
        const auto failed_before = [&](const std::string& probe) {
            return std::ranges::any_of(before_.findings, [&](const Finding& earlier) {
                return (includes(earlier.probes, probe) || earlier.probe == probe) && has_same_owner(earlier, later);
            });
        };
        return std::ranges::none_of(later.probes, is_known) ||
               std::ranges::any_of(
                   later.probes, [&](const std::string& probe) { return ran_before(probe) && !failed_before(probe); });
    }

    /// A fault that only new probes show may have been there all along.
    [[nodiscard]] bool could_have_been_found(const Finding& later) const {
        return later.probes.empty() ||
               std::ranges::any_of(later.probes, [&](const std::string& probe) { return ran_before(probe); });
    }

    /// A fault that was not looked for again is not known to be gone.
    [[nodiscard]] bool was_looked_for(const ReportedFault& fault) const {
        const auto ran_again = [&](const Result& result) {
            return result.probe == fault.finding->probe && result.status != Status::skipped;
        };
        const auto is_left_out = [&](const KernelCheck& kernel) {
            return !kernel.name.empty() && kernel.name == fault.identity.kernel &&
                   (kernel.checked == 0 || std::ranges::any_of(kernel.skipped, [](SkippedCheck check) {
                        return check != SkippedCheck::witness;
                    }));
        };
        if (fault.finding->probe) {
            return std::ranges::any_of(after_.results, ran_again);
        }
        return !after_.interrupted && (is_repeated_ || !(before_.program || before_.verification)) &&
               std::ranges::none_of(kernels_, is_left_out);
    }

    [[nodiscard]] bool is_gone(const ReportedFault& fault) const {
        const Finding& earlier = *fault.finding;
        const auto shares_a_probe = [&](const Finding& later) {
            return std::ranges::find_first_of(earlier.probes, later.probes) != earlier.probes.end() &&
                   has_same_owner(earlier, later);
        };
        return fault.match == nullptr && was_looked_for(fault) && std::ranges::none_of(after_.findings, shares_a_probe);
    }

    const Report& before_;
    const Report& after_;
    const std::vector<DevicePair>& pairs_;
    std::vector<ReportedFault> earlier_;
    std::vector<ReportedFault> later_;
    std::vector<KernelCheck> kernels_; ///< Of the later report.
    bool is_repeated_;
};

} // namespace

std::vector<Difference> differences_in_findings(const Report& before, const Report& after,
                                                const std::vector<DevicePair>& pairs, std::optional<Severity> failing) {
    return FindingDiffer(before, after, pairs).all(failing);
}

Strings not_repeated(const Report& before, const Report& after) {
    std::set<std::string> probes;
    std::set<int> sizes;
    for (const Result& result : before.results) {
        if (result.status != Status::skipped && !before.program) {
            probes.insert(result.probe);
            sizes.insert(result.bits);
        }
    }
    std::ranges::for_each(after.results, [&](const Result& result) { probes.erase(result.probe); });
    std::set<std::string> kernels;
    for (const KernelCheck& kernel : kernels_in(before)) {
        if (kernel.checked > 0 && !kernel.name.empty()) {
            kernels.insert(kernel.name);
        }
    }
    std::ranges::for_each(kernels_in(after), [&](const KernelCheck& kernel) { kernels.erase(kernel.name); });

    Strings phrases;
    if (!probes.empty() &&
        std::ranges::any_of(after.drivers, [](const Driver& driver) { return !driver.devices.empty(); })) {
        phrases.push_back(counted(probes.size(), "probe") + " that ran before");
    }
    for (const int bits : sizes) {
        if (has_word_size(before, bits) && !has_word_size(after, bits)) {
            phrases.push_back(fmt::format("{}-bit OpenCL", bits));
        }
    }
    if (!kernels.empty()) {
        phrases.push_back(counted(kernels.size(), "kernel") + " checked before");
    }
    for (const std::string& check : before.sanitization ? before.sanitization->checks : Strings()) {
        if (!after.sanitization || !includes(after.sanitization->checks, check)) {
            phrases.push_back("what the check " + check + " found before");
        }
    }
    if (!before.program) {
        return phrases;
    }
    if (!after.program) {
        phrases.emplace_back("the program");
        return phrases;
    }
    if (before.program->bounds && !after.program->bounds && !after.verification && !after.sanitization) {
        phrases.emplace_back("what --bounds checks");
    }
    for (const std::string& device : before.program->activity ? before.program->activity->devices : Strings()) {
        if (!after.program->activity || !includes(after.program->activity->devices, device)) {
            phrases.push_back("the program on " + device);
        }
    }
    return phrases;
}

} // namespace cldoctor
