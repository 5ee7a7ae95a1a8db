#pragma once

#include "model/installation.hpp"
#include "model/result.hpp"

namespace cldoctor {

BOOST_DEFINE_ENUM_CLASS(Blame, installation, loader, driver, application, undetermined)

struct Fix {
    std::string text;
    Strings commands;
    bool verified = false;
};
BOOST_DESCRIBE_STRUCT(Fix, (), (text, commands, verified))

struct Finding {
    std::string id;
    Severity severity = Severity::error;
    Blame blame = Blame::undetermined;
    std::string summary;
    std::optional<std::string> probe;
    std::optional<std::string> library;
    std::optional<std::string> call;
    std::optional<std::string> driver;
    std::optional<std::string> registration;
    std::optional<int> bits;
    Strings probes; ///< Every probe that this one cause broke.
    Strings evidence;
    Fix fix;
};
BOOST_DESCRIBE_STRUCT(Finding, (),
                      (id, severity, blame, summary, probe, library, call, driver, registration, bits, probes, evidence,
                       fix))

struct Report {
    int schema = 1;
    std::string version;
    std::string command;
    std::string started; ///< UTC, ISO 8601.
    double seconds = 0;
    bool interrupted = false;
    std::string verdict;
    Machine machine;
    std::vector<Loader> loaders;
    std::vector<Registration> registrations;
    std::vector<Driver> drivers;
    std::vector<Result> results;
    std::vector<Finding> findings;

    /// The word size that the verdict is about: the machine's own, or the one that was asked for.
    [[nodiscard]] int main_bits() const { return machine.word_sizes.at(0).bits; }
    [[nodiscard]] const Loader* loader_in_use(int bits) const;
    [[nodiscard]] const Registration* registration(const std::string& source) const;
    [[nodiscard]] std::vector<const Result*> results_of(const Driver& driver) const;
    [[nodiscard]] std::vector<const Finding*> findings_of(const Driver& driver) const;
    [[nodiscard]] std::size_t count(Severity severity) const;
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (schema, version, command, started, seconds, interrupted, verdict, machine, loaders,
                       registrations, drivers, results, findings))

} // namespace cldoctor
