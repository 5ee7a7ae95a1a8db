#include "compare/grouping.hpp"

#include <unordered_map>

#include <fmt/core.h>

#include "compare/differences.hpp"
#include "compare/findings.hpp"
#include "compare/identities.hpp"
#include "compare/watched.hpp"
#include "render/coverage.hpp"

namespace cldoctor {
namespace {

/// What makes machines alike. Paths, addresses and memory sizes differ between twins, and are left out.
std::string fingerprint_of(const Report& report) {
    Strings parts{report.machine.system, report.machine.kernel, report.machine.architecture,
                  report.interrupted ? "interrupted" : ""};
    for (const Loader& loader : report.loaders) {
        parts.push_back(loader.in_use && loader.load_error.empty() ? fmt::format("{} {}", loader.bits, loader.title())
                                                                   : "");
    }
    std::map<std::pair<std::string, int>, std::string> names;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            parts.push_back(names[{device.id, driver.bits}] =
                                fmt::format("{} {} {}", driver.bits, device.name, device.driver_version));
        }
    }
    for (const Result& result : report.results) {
        parts.push_back(
            fmt::format("{} {} {}", names[{result.device, result.bits}], result.probe, name_of(result.status)));
        for (const KernelFailure& kernel : result.kernels) {
            parts.push_back(kernel.seed ? ""
                                        : fmt::format("{} {}", names[{result.device, result.bits}], kernel.construct));
        }
    }
    for (const Finding& finding : report.findings) {
        for (const Identity& identity : identities_of(finding)) {
            parts.push_back(name_of(finding.severity) + " " + identity_text(identity));
        }
    }
    std::erase(parts, "");
    std::ranges::sort(parts);
    return join(parts, "\n");
}

std::string description_of(const Report& report) {
    std::map<std::string, std::size_t> devices;
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            devices[fmt::format("{} ({} {})", device.name, driver.id, device.driver_version)] +=
                driver.bits == report.main_bits() ? 1 : 0;
        }
    }
    Strings parts;
    for (const auto& [device, count] : devices) {
        parts.push_back(count > 1 ? fmt::format("{} x {}", count, device) : device);
    }
    const Strings unexamined = unexamined_in(report);
    return fmt::format("{}; {}, {}{}{}", parts.empty() ? "no device" : listed(parts),
                       counted(report.count(Severity::error), "error"),
                       counted(report.count(Severity::warning), "warning"), report.interrupted ? "; interrupted" : "",
                       unexamined.empty() ? "" : "; not examined: " + join(unexamined, "; "));
}

std::string verdict_on_two(const std::vector<Difference>& differences) {
    const auto count = [&](Aspect aspect, Effect effect) {
        return static_cast<std::size_t>(std::ranges::count_if(
            differences, [&](const Difference& each) { return each.aspect == aspect && each.effect == effect; }));
    };
    const std::size_t gone = count(Aspect::device, Effect::worse);
    const std::size_t worse = count(Aspect::result, Effect::worse);
    const std::size_t fixed = count(Aspect::result, Effect::better);
    Strings parts = gone > 0 ? Strings{counted(gone, "device") + " gone"} : Strings();
    if (gone == 0 || worse + fixed > 0) {
        parts.push_back(fmt::format("{} worse, {} fixed", counted(worse, "result"), counted(fixed, "result")));
    }
    if (const std::size_t faults = count(Aspect::finding, Effect::worse); gone == 0 && faults > 0) {
        parts.push_back(counted(faults, "new fault"));
    }
    if (count(Aspect::program, Effect::worse) > 0) {
        parts.emplace_back("the program now fails");
    }
    return differences.empty() ? "The two reports do not differ."
                               : fmt::format("{}: {}.", counted(differences.size(), "difference"), join(parts, ", "));
}

} // namespace

Comparison compare_reports(const Strings& files, const std::function<Report(const std::string&)>& read) {
    Comparison comparison;
    std::unordered_map<std::string, std::size_t> places;
    for (const std::string& file : files) {
        const std::string key = files.size() == 2 ? std::to_string(places.size()) : fingerprint_of(read(file));
        const std::size_t place = places.try_emplace(key, places.size()).first->second;
        comparison.groups.resize(places.size());
        comparison.groups[place].files.push_back(file);
    }
    std::ranges::stable_sort(comparison.groups, std::greater{}, [](const Group& group) { return group.files.size(); });
    const Report usual = read(comparison.groups.front().files.front());
    comparison.groups.front().description = description_of(usual);
    std::size_t interrupted = usual.interrupted ? comparison.groups.front().files.size() : 0;
    Strings left_out;
    std::string of_launches;
    for (Group& group : std::span(comparison.groups).subspan(1)) {
        const Report report = read(group.files.front());
        group.description = description_of(report);
        group.differences = differences_between(usual, report, Severity::warning);
        interrupted += report.interrupted ? group.files.size() : 0;
        if (files.size() > 2) {
            std::erase_if(group.differences, [](const Difference& each) { return each.aspect == Aspect::property; });
        } else {
            left_out = not_repeated(usual, report);
            of_launches = usual.watch && report.watch ? where_runs_part(*usual.watch, *report.watch) : "";
        }
    }
    const std::size_t largest = comparison.groups.front().files.size();
    comparison.verdict =
        files.size() == 2 ? verdict_on_two(comparison.groups.back().differences)
        : largest == files.size()
            ? fmt::format("All {} reports are alike.", largest)
            : fmt::format("{} reports in {} groups: the largest has {}, and {} from it.", files.size(),
                          comparison.groups.size(), largest,
                          files.size() - largest == 1 ? "1 differs" : fmt::format("{} differ", files.size() - largest));
    if (!of_launches.empty()) {
        comparison.verdict =
            of_launches + (comparison.groups.back().differences.empty() ? "" : " Besides that, " + comparison.verdict);
    }
    if (interrupted > 0) {
        comparison.verdict = fmt::format("{} of the runs {} interrupted. {}", interrupted,
                                         interrupted == 1 ? "was" : "were", comparison.verdict);
    }
    if (!left_out.empty()) {
        comparison.verdict += fmt::format(" Not examined in the second: {}.", join(left_out, "; "));
    }
    return comparison;
}

} // namespace cldoctor
