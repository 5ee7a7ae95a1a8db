// Faults that come of a limit on the process. They can look like any other, so this reads the other rules' drafts.

#include <boost/algorithm/string/predicate.hpp>

#include "front/harness/disk_space.hpp"
#include "front/rules/evidence.hpp"
#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

/// What the C library, LLVM and drivers say on running into each limit.
Strings signs_of(const Limit& limit) {
    const Strings of_threads{"Resource temporarily unavailable", "pthread_create", "fork failed",
                             "unable to create thread"};
    Strings of_memory{"bad_alloc",
                      "Cannot allocate memory",
                      "failed to map segment",
                      "cannot map zero-fill",
                      "out of memory",
                      "CL_OUT_OF_HOST_MEMORY",
                      "CL_MEM_OBJECT_ALLOCATION_FAILURE",
                      "Allocation failed"};
    append(of_memory, of_threads);
    const std::map<std::string, Strings> signs{{"address space", of_memory},
                                               {"data size", of_memory},
                                               {"stack size", {"stack overflow"}},
                                               {"file size", {"SIGXFSZ", "File too large"}},
                                               {"open files", {"Too many open files"}},
                                               {"processes", of_threads},
                                               {"tasks", of_threads},
                                               {"processor seconds", {"SIGXCPU", "SIGKILL"}},
                                               {"memory", {"SIGKILL"}},
                                               {disk_space, signs_of_full_disk()}};
    return signs.contains(limit.name) ? signs.at(limit.name) : Strings();
}

/// The line of a finding that shows the limit at work.
std::optional<std::string> sign_in(const Finding& finding, const Limit& limit) {
    Strings lines = finding.evidence;
    lines.push_back(finding.summary);
    for (const std::string& line : lines) {
        if (std::ranges::any_of(signs_of(limit),
                                [&](const std::string& sign) { return boost::icontains(line, sign); })) {
            return line.substr(line.find_first_not_of(' '));
        }
    }
    return std::nullopt;
}

std::deque<Draft> drafts_of_other_rules(const Facts& facts) {
    std::deque<Draft> all;
    for (const Rule& rule : catalogue()) {
        if (rule.rank != Rank::limit && !rule.about_program) {
            Drafts drafts(rule, facts);
            rule.apply(facts, drafts);
            std::ranges::move(drafts.all(), std::back_inserter(all));
        }
    }
    return all;
}

std::string limit_phrase(const Limit& limit) {
    if (limit.name == disk_space) {
        return "a lack of disk space, with " + limit.value;
    }
    return fmt::format("the limit on {}, {} ({})", limit.name, limit.value,
                       limit.ulimit.empty() ? limit.service_setting + " of its control group"
                                            : "ulimit " + limit.ulimit);
}

Remedy raising(const Limit& limit) {
    return limit.name == disk_space ? Remedy{disk_space_advice}
                                    : Remedy{"Raise the limit.", {{RemedyStep::Kind::raise_limit, limit.name}}};
}

/// A driver that does not work is tried without the limit, whatever its symptoms.
void draft_trials(const Facts& facts, Drafts& drafts, const Limit& limit) {
    for (const Driver& driver : facts.report.drivers) {
        if (limit.can_lift && facts.is_failing(driver)) {
            Draft& draft = drafts.add(driver, fmt::format("{} {} because of {}.", driver_name(facts, driver),
                                                          driver_failure_phrase(facts, driver), limit_phrase(limit)));
            draft.finding.evidence = driver_failure_evidence(facts, driver);
            draft.only_if_verified = true;
            draft.remedies = {raising(limit)};
            draft.remedies.front().trial = {
                Goal::driver_works, driver.bits, driver.id, {.lifted_limits = {limit.name}}};
        }
    }
}

/// One finding takes the place of all that show the limit's signs.
void draft_signs(Drafts& drafts, const Limit& limit, const std::deque<Draft>& others) {
    Draft* merged = nullptr;
    for (const Draft& other : others) {
        const auto sign = sign_in(other.finding, limit);
        if (!sign || other.only_if_verified) {
            continue;
        }
        if (merged == nullptr) {
            merged = &drafts.add(other.subjects.front(), "");
            const Finding own = merged->finding;
            *merged = other;
            merged->finding = {.id = own.id,
                               .severity = own.severity,
                               .blame = own.blame,
                               .summary =
                                   fmt::format("{} runs into {}.",
                                               other.finding.library ? file_name(*other.finding.library) : "OpenCL",
                                               limit_phrase(limit)),
                               .probe = other.finding.probe,
                               .library = other.finding.library,
                               .call = other.finding.call,
                               .driver = other.finding.driver,
                               .bits = other.finding.bits};
            merged->remedies = {raising(limit)};
        }
        Finding& finding = merged->finding;
        // A limit that leaves no room for the worker's own code would stop any program.
        finding.severity =
            other.finding.id == "cldoctor-fault" ? Severity::error : std::max(finding.severity, other.finding.severity);
        merged->costs_device = merged->costs_device || other.costs_device;
        append(merged->subjects, other.subjects);
        append(finding.probes, other.finding.probes);
        add_once(finding.evidence, *sign);
        add_once(merged->trailing_evidence, other.finding.summary);
    }
}

} // namespace

RULE(
    "process-limit", Rank::limit, Severity::warning, Blame::installation,
    "A limit on the process or on its control group stops a driver: address space, data, stack, file size, open files, "
    "threads, processor time, memory or disk space. Either the driver works once the limit is raised, or it fails with "
    "the very "
    "error that the limit causes. Compilers need a lot of memory, and GPU drivers reserve many gigabytes of address "
    "space.") {
    std::vector<Limit> limits = facts.report.machine.limits;
    std::erase_if(limits, [](const Limit& limit) { return !limit.tight && limit.times_reached == 0; });
    if (limits.empty()) {
        return;
    }
    const std::deque<Draft> others = drafts_of_other_rules(facts);
    for (const Limit& limit : limits) {
        draft_trials(facts, drafts, limit);
    }
    for (const Limit& limit : limits) {
        draft_signs(drafts, limit, others);
    }
}

} // namespace cldoctor
