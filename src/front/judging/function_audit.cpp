#include "front/judging/function_audit.hpp"

#include "opencl/build_options.hpp"

namespace cldoctor::verify {
namespace {

using compiler::Signature;
using kernel_model::Operation;

constexpr std::size_t most_wrong_calls_kept = 16;
/// A compiler may use other code for a function once it runs work-items side by side.
constexpr std::size_t items_in_a_probe = 64;

/// With the functions that have a stand-in in this variant left out.
std::map<Signature, compiler::Use> judged_functions(const ReplayResults& results, const Implementation& implementation,
                                                    const Variant& variant) {
    const bool exact_division =
        implementation.claims.exact_division && has_option(results.given.launch, exact_division_option);
    std::map<Signature, compiler::Use> uses;
    std::set<Signature> tried;
    for (const Operation* operation : results.model->operations()) {
        const bool has_usual_axis = operation->name.starts_with("get_") && operation->last_literal.value_or(3) < 3;
        const bool is_replaced = variant.rewrite.stand_ins && is_inexact(*operation);
        for (const Signature& signature :
             has_usual_axis || is_replaced ? std::vector<Signature>() : signatures_of(*operation)) {
            if (auto use = tried.insert(signature).second
                               ? results.devices.models.references(implementation).use_for(signature, exact_division)
                               : std::nullopt) {
                uses.emplace(signature, std::move(*use));
            }
        }
    }
    return uses;
}

/// A probe gets those of the kernel's options that choose a function's code, and that take no accuracy away.
compiler::KernelTest built_like(const ReplayResults& results, const Answer& earlier, compiler::KernelTest test) {
    for (const std::string& option : option_words(results.given.launch.options)) {
        if (option == no_optimisation || option == exact_division_option ||
            (option.starts_with("-cl-std=") && test.launch.options.empty())) {
            test.launch = with_option(std::move(test.launch), option);
        }
    }
    if (earlier.role == Role::unoptimised) {
        test.launch = with_option(std::move(test.launch), no_optimisation);
    }
    if (contains(test.construct, "sub_group") && earlier.implementation->claims.has("cl_khr_subgroups")) {
        test.launch.source.insert(0, "#pragma OPENCL EXTENSION cl_khr_subgroups : enable\n");
    }
    return test;
}

std::vector<KernelFailure> wrong_values(const ReplayResults& results, Answer like, const compiler::KernelTest& test) {
    like.is_partial = false;
    Answer answer = results.run_like(like, test.launch);
    std::vector<KernelFailure> failures;
    for (auto& [failure, position] : answer.is_sound()
                                         ? compiler::failures_in(test, judge(test, std::move(answer.outcome)))
                                         : std::vector<std::pair<KernelFailure, std::size_t>>()) {
        failures.push_back(std::move(failure));
    }
    return failures;
}

/// Returns whether every call in the table was judged.
bool judge_calls(const ReplayResults& results, const Answer& like, const compiler::Use& use,
                 const kernel_model::CallTable& table, FunctionAudit& audit) {
    const compiler::References& references = results.devices.models.references(*like.implementation);
    const auto& operations = results.model->operations();
    WrongFunction wrong{static_cast<std::size_t>(std::ranges::find(operations, table.signature.name, &Operation::name) -
                                                 operations.begin())};
    bool judged_all = table.is_complete;
    for (const auto& [operation, call] : table.calls) {
        const auto allowed = references.allowed_for(use, call.arguments);
        judged_all = judged_all && allowed;
        audit.judged_calls += allowed ? 1 : 0;
        compiler::Values right = allowed ? corrected(call.result, *allowed) : call.result;
        if (kernel_model::words_of(right) != kernel_model::words_of(call.result) &&
            wrong.as_given.size() < most_wrong_calls_kept) {
            wrong.operation = wrong.as_given.empty() ? operation : wrong.operation;
            wrong.as_given.push_back({table.signature, call});
            wrong.made_right.push_back({table.signature, {call.arguments, std::move(right)}});
        }
    }
    // A function without parameters is probed anyway, since its defect may keep the kernel from logging anything.
    if (wrong.as_given.empty() && !use.parameters.empty()) {
        return judged_all;
    }
    std::vector<std::vector<compiler::Values>> inputs;
    while (inputs.size() < items_in_a_probe) {
        inputs.push_back(use.parameters.empty()
                             ? std::vector<compiler::Values>()
                             : wrong.as_given[inputs.size() % wrong.as_given.size()].values.arguments);
    }
    compiler::Use probed = use;
    probed.reference = [&](const std::vector<compiler::Values>& arguments) {
        return *references.allowed_for(use, arguments);
    };
    wrong.probe = built_like(results, like, test_of_use(std::move(probed), std::move(inputs)));
    wrong.probe.narrowed_to = nullptr;
    const std::vector<KernelFailure> failures = wrong_values(results, like, wrong.probe);
    // If the probe passes, the kernel's own call went wrong, or the logging did.
    audit.has_unconfirmed_call |= failures.empty() && !wrong.as_given.empty();
    if (!failures.empty()) {
        wrong.failure = failures.front();
        if (wrong.failure.actual == std::to_string(compiler::unwritten_word)) {
            wrong.failure.actual = "no value at all";
        }
        audit.wrong.push_back(std::move(wrong));
    }
    return judged_all;
}

} // namespace

std::string FunctionAudit::wrong_names() const {
    Strings names;
    std::ranges::for_each(wrong, [&](const WrongFunction& each) { add_once(names, each.failure.construct); });
    return listed(names);
}

compiler::Uses uses_in(const ReplayResults& results, const Implementation& implementation) {
    compiler::Uses uses;
    for (auto& [signature, use] : judged_functions(results, implementation, {})) {
        if (!signature.name.starts_with("get_")) {
            uses.push_back(std::move(use));
        }
    }
    return uses;
}

FunctionAudit audit_functions(const ReplayResults& results, const Answer& earlier, Variant variant) {
    FunctionAudit audit;
    if (earlier.implementation == nullptr) {
        return audit;
    }
    const auto uses = judged_functions(results, *earlier.implementation, variant);
    if (uses.empty()) {
        return audit;
    }
    std::set<Signature> signatures;
    std::ranges::for_each(uses, [&](const auto& entry) { signatures.insert(entry.first); });
    kernel_model::Log log = plan_log(*results.model, signatures);
    variant.is_preprocessed = true;
    variant.is_strict = variant.is_strict || has_relaxed_maths(results.given.launch);
    variant.rewrite.log = log;
    const Answer logged = results.run_like(earlier, variant);
    if (logged.counts()) {
        read_log(*results.model, logged.outcome.outputs.back(), log);
    }
    std::set<Signature> inexact;
    for (const Operation* operation : results.model->operations()) {
        for (const Signature& signature :
             is_inexact(*operation) ? signatures_of(*operation) : std::vector<Signature>()) {
            inexact.insert(signature);
        }
    }
    audit.ran = logged.counts();
    for (const kernel_model::CallTable& table : log.tables) {
        const compiler::Use& use = uses.at(table.signature);
        if ((!judge_calls(results, earlier, use, table, audit) || !audit.ran) && inexact.contains(table.signature)) {
            audit.unfinished.push_back(use);
        }
    }
    return audit;
}

Strings failing_constructs(const ReplayResults& results, const Answer& earlier, const compiler::Tests& tests) {
    Strings constructs;
    for (const compiler::KernelTest& given : tests) {
        const compiler::KernelTest test = built_like(results, earlier, given);
        for (const std::string& construct : results.devices.runner.remembered(earlier.by, test.launch, [&] {
                 Strings failing;
                 for (const KernelFailure& failure : wrong_values(results, earlier, test)) {
                     failing.push_back(failure.construct);
                 }
                 return failing;
             })) {
            add_once(constructs, construct);
        }
    }
    return constructs;
}

} // namespace cldoctor::verify
