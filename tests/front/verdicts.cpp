// The tables of docs/verify.md, row by row. No driver is needed.

#include <random>

#include "front/judging/comparison.hpp"
#include "front/judging/evidence.hpp"
#include "support/catch.hpp"

namespace cldoctor::verify {
namespace {

using enum KernelOutcome;
using Undefined = LaunchEvidence::Undefined;
using Replay = LaunchEvidence::Replay;
using Cause = LaunchEvidence::Cause;
using Wrong = LaunchEvidence::WrongFunction;

/// Two witnesses agree against the device, and nothing else is known.
LaunchEvidence outvoted(const std::function<void(LaunchEvidence&)>& change = [](LaunchEvidence&) {}) {
    LaunchEvidence evidence{
        .references = 3, .difference = Difference::wide, .witnesses_against = 2, .agreeing_against = 2};
    change(evidence);
    return evidence;
}

Answer answer_with(compiler::Scalar type, const std::vector<compiler::Real>& numbers) {
    std::string bytes(numbers.size() * size_of(type), '\0');
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        compiler::Value::of(type, numbers[index]).write(bytes, index * size_of(type));
    }
    return {.outcome = {.outputs = {bytes}}};
}

} // namespace

TEST_CASE("verdicts: each row of the table for launches") {
    using E = LaunchEvidence;
    constexpr auto slight = Difference::within_rounding;
    constexpr auto note = Severity::note;
    constexpr auto warning = Severity::warning;
    const std::vector<std::pair<LaunchEvidence, Verdict>> rows{
        {outvoted(), {driver_fault, Basis::outvoted}},
        {outvoted([](E& e) { e.difference = slight; }), {driver_fault, Basis::outvoted}},
        {outvoted([](E& e) { e.replay = Replay::faulted; }), {driver_fault, Basis::outvoted}},
        {outvoted([](E& e) { e.undefined = Undefined::shown; }), {application_fault, Basis::undefined_behaviour}},
        {outvoted([](E& e) { e.undefined = Undefined::disputed; }), {undetermined, Basis::disputed_complaint}},
        {outvoted([](E& e) { e.cured_by_larger_stack = true; }), {limit_reached, Basis::small_stack}},
        {outvoted([](E& e) { e.cause = Cause::freedom; }), {differs_lawfully, Basis::freedom, note}},
        {outvoted([](E& e) { e.cause = Cause::undefined_arithmetic; }),
         {application_fault, Basis::undefined_arithmetic}},
        {outvoted([](E& e) { e.doubts = {Doubt::aliasing}; }), {undetermined, Basis::doubt}},
        {outvoted([](E& e) { e.doubts = {Doubt::no_model}; }), {undetermined, Basis::doubt}},
        {outvoted([](E& e) { e.agreeing_against = 1; }), {undetermined, Basis::lone_reference}},
        {outvoted([](E& e) { e.went_wrong_again = false; }), {undetermined, Basis::not_repeated}},
        {outvoted([](E& e) { e.witnesses_with = 1; }), {undetermined, Basis::witness_sides}},
        {outvoted([](E& e) { e.witnesses_with = 2; }), {undetermined, Basis::supported, warning}},
        {{.difference = Difference::wide, .cause = Cause::freedom, .doubts = {Doubt::failed_probe}},
         {undetermined, Basis::doubt}},
        {{.difference = slight, .doubts = {Doubt::no_model}}, {within_rounding, Basis::within_rounding, note}},
        {{.difference = slight, .doubts = {Doubt::untested_freedom, Doubt::aliasing}},
         {within_rounding, Basis::within_rounding, note}},
        {{.difference = slight, .doubts = {Doubt::not_inspected}}, {undetermined, Basis::doubt}},
        {{.wrong_function = Wrong::in_result}, {driver_fault, Basis::wrong_function}},
        {{.wrong_function = Wrong::in_result, .witnesses_with = 1}, {undetermined, Basis::witness_sides}},
        {{.wrong_function = Wrong::in_unoptimised_build, .references = 1},
         {driver_fault, Basis::wrong_function_unoptimised, warning}},
        {{.references = 1, .only_twin_differs = true}, {undetermined, Basis::other_result_of_twin, warning}},
        {outvoted([](E& e) { e.is_unstable = true; }), {undetermined, Basis::unstable}},
        {{.references = 1}, {agrees, Basis::agreement, note}},
        {{}, {not_checked, Basis::nothing_to_compare, note}},
        {{.doubts = {Doubt::no_model}, .from_program = Difference::wide},
         {undetermined, Basis::other_result_in_program}},
        {{.doubts = {Doubt::no_model}, .from_program = slight}, {within_rounding, Basis::within_rounding, note}},
        {{.references = 1, .from_program = slight}, {undetermined, Basis::other_result_in_program}},
        {{.references = 1, .from_program = Difference::wide, .order_explains_program = true},
         {differs_lawfully, Basis::order_in_program, note}},
        {{.faulted_in_program = true}, {undetermined, Basis::fault_only_in_program}},
        {{.replay = Replay::not_run, .faulted_in_program = true}, {undetermined, Basis::spared}},
        {{.replay = Replay::not_run, .faulted_elsewhere = true}, {undetermined, Basis::fault_elsewhere}},
        {{.replay = Replay::not_run}, {not_checked, Basis::not_replayed, note}}};
    for (std::size_t row = 0; row < rows.size(); ++row) {
        CAPTURE(row);
        CHECK(decide(rows[row].first) == rows[row].second);
    }
}

TEST_CASE("verdicts: no evidence blames a driver past a doubt, or clears a wide difference that has no cause") {
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp): the same cases every time
    const auto below = [&](unsigned count) { return static_cast<int>(random() % count); };
    int convictions = 0;
    for (int round = 0; round < 20000; ++round) {
        const LaunchEvidence evidence{.undefined = static_cast<Undefined>(below(4) == 0 ? below(3) : 0),
                                      .replay = static_cast<Replay>(below(2)),
                                      .references = below(3),
                                      .difference = static_cast<Difference>(below(3)),
                                      .cause = static_cast<Cause>(below(3)),
                                      .doubts =
                                          below(2) == 0 ? std::set<Doubt>() : std::set{static_cast<Doubt>(below(13))},
                                      .witnesses_with = below(2),
                                      .witnesses_against = below(3),
                                      .agreeing_against = below(4),
                                      .went_wrong_again = below(4) != 0,
                                      .from_program = static_cast<Difference>(below(3))};
        const KernelOutcome outcome = decide(evidence).outcome;
        CAPTURE(round);
        if (outcome == driver_fault) {
            ++convictions;
            REQUIRE((evidence.doubts.empty() && evidence.undefined == Undefined::not_found &&
                     evidence.cause == Cause::unknown && evidence.witnesses_with == 0 &&
                     evidence.agreeing_against >= 2));
        }
        REQUIRE(
            (outcome >= undetermined || evidence.difference != Difference::wide || evidence.cause == Cause::freedom));
    }
    CHECK(convictions > 100);
}

TEST_CASE("verdicts: each row of the table for builds") {
    using enum BuildEvidence::Result;
    const std::vector<std::pair<BuildEvidence, Verdict>> rows{
        {{built}, {agrees, Basis::agreement, Severity::note}},
        {{not_tried}, {not_checked, Basis::not_replayed, Severity::note}},
        {{failed_once}, {undetermined, Basis::not_repeated}},
        {{died}, {driver_fault, Basis::compiler_died}},
        {{.result = died, .cured_by_larger_stack = true}, {limit_reached, Basis::small_stack}},
        {{.result = refused, .cured_by_naming_language = true}, {driver_fault, Basis::naming_cures}},
        {{.result = refused, .relies_on_bare_inline = true, .accepting = 2}, {application_fault, Basis::bare_inline}},
        {{.result = refused, .needs_unclaimed_feature = true, .accepting = 2},
         {application_fault, Basis::unclaimed_feature}},
        {{.result = refused, .refusing = 1}, {application_fault, Basis::all_refuse}},
        {{.result = refused, .accepting = 1}, {driver_fault, Basis::all_accept}},
        {{.result = refused, .accepting = 1, .may_be_lawful = true}, {undetermined, Basis::doubt}},
        {{.result = refused, .accepting = 1, .refusing = 1}, {undetermined, Basis::compilers_disagree}},
        {{refused}, {undetermined, Basis::no_other_compiler}}};
    for (std::size_t row = 0; row < rows.size(); ++row) {
        CAPTURE(row);
        CHECK(decide(rows[row].first) == rows[row].second);
    }
}

TEST_CASE("verdicts: rounding has its own size for each type") {
    using compiler::Scalar;
    const auto is_slight = [](Scalar type, compiler::Real other, bool has_reals = true) {
        const Launch launch{.arguments = {{.bytes = std::string(size_of(type), '\0'), .read_back = true}}};
        const Comparison comparison(launch, {{"out", type_name(type) + "*"}}, nullptr, has_reals);
        return comparison.between(launch, answer_with(type, {100}), answer_with(type, {other})).value().is_slight;
    };
    CHECK(is_slight(Scalar::f32, 100.00001L));
    CHECK_FALSE(is_slight(Scalar::f32, 100.1L));
    CHECK(is_slight(Scalar::f16, 100.1L));
    CHECK(is_slight(Scalar::f64, 100.0000000000001L));
    CHECK_FALSE(is_slight(Scalar::f64, 100.00001L));
    CHECK(is_slight(Scalar::i32, 101));
    CHECK_FALSE(is_slight(Scalar::i32, 101, false));
}

} // namespace cldoctor::verify
