#include "front/rules/rule.hpp"

namespace cldoctor {
namespace {

std::vector<Rule>& declared_rules() {
    static std::vector<Rule> rules;
    return rules;
}

} // namespace

Draft& Drafts::add(std::string subject, std::string summary) {
    Draft& draft = drafts_.emplace_back();
    draft.finding = {.id = rule_.id, .severity = rule_.severity, .blame = rule_.blame, .summary = std::move(summary)};
    draft.finding.identities.emplace_back();
    draft.subjects = {std::move(subject)};
    return draft;
}

Draft& Drafts::add(const Driver& driver, std::string summary) {
    Draft& draft = add(subject_of(driver), std::move(summary));
    draft.finding.driver = driver.id;
    draft.finding.library = driver.library;
    draft.finding.bits = driver.bits;
    if (!driver.registrations.empty()) {
        draft.finding.registration = driver.registrations.front();
    }
    if ((driver.died() && facts_.is_loaded(driver)) || facts_.failed_basic_step(driver) != nullptr) {
        draft.finding.severity = Severity::error;
    }
    if (const Result* failed = facts_.failed_basic_step(driver)) {
        draft.finding.probe = failed->probe;
        draft.finding.call = failed->blamed_call();
    } else if (driver.incident) {
        draft.finding.call = driver.incident->call;
    }
    draft.costs_device = true;
    return draft;
}

bool add_rule(Rule rule) {
    auto& rules = declared_rules();
    const auto order = [](const Rule& each) { return std::tie(each.rank, each.id); };
    rules.insert(std::ranges::upper_bound(rules, order(rule), {}, order), std::move(rule));
    return true;
}

const std::vector<Rule>& catalogue() { return declared_rules(); }

void fold_into(Finding& kept, const Finding& dropped) {
    for (Identity identity : dropped.identities) {
        const auto is_same = [&](const Identity& other) {
            identity.is_folded = other.is_folded;
            return identity == other;
        };
        if (std::ranges::none_of(kept.identities, is_same)) {
            identity.is_folded = true;
            kept.identities.push_back(std::move(identity));
        }
    }
}

std::string subject_of(const Driver& driver) { return fmt::format("driver {} {}", driver.bits, driver.id); }

} // namespace cldoctor
