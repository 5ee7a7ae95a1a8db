// A kernel's own faults: those that its twin or Oclgrind finds, once their word is tested, and those that show without
// them.

#include <fmt/core.h>

#include "front/judging/gathering.hpp"

namespace cldoctor::verify {
namespace {

using kernel_model::Operation;
using trace::KernelFault;
using trace::KernelFaultKind;

constexpr char other_filling = '\x5b';
constexpr std::size_t uses_in_a_probe = 60;
constexpr int most_repairs = 3;

bool is_lanewise_call(const Operation& operation) {
    return operation.form == Operation::Form::call && (is_lanewise(operation) || operation.name == "cross");
}

bool is_vector_call(const Operation& operation) { return is_lanewise_call(operation) && operation.result->width > 1; }

bool mixes_widths(const Operation& operation) {
    return is_vector_call(operation) && std::ranges::any_of(operation.operands, [](const kernel_model::TypeRef& type) {
               return type->is_number() && type->width == 1;
           });
}

} // namespace

bool EvidenceGatherer::confirm_twins_faults() {
    const GivenLaunch& given = results_.given;
    const bool has_gpu = !results_.own.is_safe() ||
                         !std::ranges::all_of(results_.devices.others_than(results_.own), &Implementation::is_safe);
    if (given.twin_faults.empty() && (given.in_program || given.twin_ran || (given.has_one_result && !has_gpu))) {
        return false;
    }
    const std::optional<TwinInspection>& twin = results_.twin = results_.inspect_twin({}, !given.has_own_twin_fault);
    bool is_shown = twin && twin->found_undefined();
    if (given.has_own_twin_fault && !is_shown) {
        // A race need not show in every run, and another device may lawfully group the work-items otherwise.
        const Traits& traits = results_.traits;
        is_shown = !twin || !twin->clears() || std::ranges::any_of(given.twin_faults, &trace::DeviceFault::is_race) ||
                   traits.has_atomics || (traits.uses_groups && given.launch.local_size.empty()) ||
                   results_.model->calls(kernel_model::FunctionKind::of_sub_group);
        found_.twin_refuted_by = is_shown ? "" : twin->answer.by;
    }
    evidence_.undefined = is_shown ? LaunchEvidence::Undefined::shown : evidence_.undefined;
    return is_shown;
}

bool EvidenceGatherer::inspect() {
    using enum LaunchEvidence::Undefined;
    const auto& model = results_.model;
    std::optional<Inspection>& inspection = results_.inspection;
    // Oclgrind reads past a scalar that goes with a vector.
    results_.oclgrind_repairs.lane_by_lane = model && model->has_operation(mixes_widths);
    inspection = results_.inspect({});
    if (!inspection) {
        return false;
    }
    if (!inspection->answer.outcome.parameters.empty()) {
        results_.parameters = inspection->answer.outcome.parameters;
    }
    if (model && inspection->found_undefined()) {
        repair_oclgrind();
    }
    if (!inspection->found_undefined()) {
        return false;
    }
    evidence_.undefined = could_be_oclgrinds_defect() ? disputed : shown;
    return true;
}

void EvidenceGatherer::repair_oclgrind() {
    kernel_model::Rewrite& repairs = results_.oclgrind_repairs;
    Inspection& inspection = *results_.inspection;
    const auto inspect_again = [&] {
        Inspection again = *results_.inspect({});
        const bool ran = again.answer.counts() || again.found_undefined();
        inspection = ran ? std::move(again) : std::move(inspection);
        return ran;
    };
    if (!repairs.lane_by_lane && results_.model->has_operation(is_lanewise_call)) {
        repairs.lane_by_lane = true;
        repairs.lane_by_lane = inspect_again();
    }
    for (int round = 0; inspection.found_undefined(); ++round) {
        const FunctionAudit audit = audit_functions(results_, inspection.answer, {});
        if (audit.wrong.empty()) {
            return;
        }
        for (const WrongFunction& wrong : audit.wrong) {
            repairs.corrections.insert(repairs.corrections.end(), wrong.made_right.begin(), wrong.made_right.end());
        }
        if (round == most_repairs || !inspect_again()) {
            // What it complained of may be true, so a GPU is still spared.
            results_.may_fault = true;
            inspection.faults.clear();
            inspection.answer.is_unreliable = true;
            inspection.answer.abstention = fmt::format("abstains, since it gets {} wrong", audit.wrong_names());
        }
    }
}

bool EvidenceGatherer::could_be_oclgrinds_defect() const {
    const Inspection& inspection = *results_.inspection;
    const Implementation& oclgrind = *inspection.answer.implementation;
    const bool has_whole_vectors =
        results_.model ? !results_.oclgrind_repairs.lane_by_lane && results_.model->has_operation(is_vector_call)
                       : inspection.ran_vector_function;
    compiler::Uses uses = results_.model
                              ? uses_in(results_, oclgrind)
                              : results_.devices.models.references(oclgrind).uses_named(results_.traits.names);
    if (has_whole_vectors || uses.empty()) {
        return has_whole_vectors;
    }
    const auto tests = [&] { return tests_of(oclgrind.claims, uses, uses_in_a_probe); };
    if (!results_.model && !failing_constructs(results_, inspection.answer, tests()).empty()) {
        return true;
    }
    const bool is_only_unset = std::ranges::all_of(inspection.faults, [](const KernelFault& fault) {
        return !fault.is_undefined() || fault.kind == KernelFaultKind::uninitialised;
    });
    return is_only_unset && std::ranges::any_of(tests(), [&](const compiler::KernelTest& test) {
               return results_.inspector->inspect_whole(test.launch).found_undefined();
           });
}

bool EvidenceGatherer::find_overrun_on_two_drivers() {
    std::vector<const Answer*> overran{&first_.own};
    std::ranges::for_each(first_.others, [&](const ComparedAnswer& other) { overran.push_back(&other.answer); });
    std::erase_if(overran, [](const Answer* answer) { return answer->outcome.guard_hits.empty(); });
    const auto second =
        std::ranges::find_if(overran, [&](const Answer* each) { return each->family != overran.front()->family; });
    if (second == overran.end()) {
        return false;
    }
    const auto& [argument, offset] = overran.front()->outcome.guard_hits.front();
    found_.faults.push_back(
        {.kind = KernelFaultKind::out_of_bounds,
         .what = "A write outside a buffer",
         .is_write = true,
         .kernel = results_.given.launch.kernel,
         .details = {fmt::format("It changed the guard zones on both {} and {}.", overran.front()->by, (*second)->by)},
         .argument = {argument,
                      argument_phrase(results_.parameters, argument) + ", " +
                          trace::offset_phrase(offset, 0, results_.given.launch.arguments[argument].bytes.size())}});
    evidence_.undefined = LaunchEvidence::Undefined::shown;
    return true;
}

bool EvidenceGatherer::find_dependence_on_unwritten_memory() {
    const Launch& launch = results_.given.launch;
    const bool is_cleared =
        results_.inspection && results_.inspection->clears() && results_.inspection->saw_unset_memory;
    // In a binary, atomics may be what makes two runs differ.
    if (is_cleared || results_.traits.has_atomics || launch.form != ProgramForm::source ||
        std::ranges::all_of(launch.arguments, [](const LaunchArgument& each) { return each.unwritten.empty(); })) {
        return false;
    }
    Answer answer = results_.run_like(first_.own, filled_with(launch, other_filling));
    if (!answer.counts()) {
        return false;
    }
    // What still holds the filling was not written, or was only copied.
    for (std::size_t output = 0; output < answer.outcome.outputs.size(); ++output) {
        const std::string& usual = first_.own.outcome.outputs[output];
        std::string& other = answer.outcome.outputs[output];
        for (std::size_t byte = 0; byte < other.size(); ++byte) {
            other[byte] = other[byte] == other_filling && usual[byte] == '\0' ? '\0' : other[byte];
        }
    }
    const auto changed = results_.mismatch(first_.own, answer);
    const Answer again = changed ? results_.run_like(first_.own, launch) : Answer();
    if (!changed || !again.counts() || results_.mismatch(first_.own, again)) {
        return false;
    }
    found_.faults.push_back(
        {.kind = KernelFaultKind::uninitialised,
         .what = "A read of memory that nothing wrote",
         .kernel = launch.kernel,
         .details = {"What the kernel writes changes with what such memory happens to hold."},
         .argument = {changed->argument,
                      fmt::format("{}, at element {}", argument_phrase(results_.parameters, changed->argument),
                                  changed->index)}});
    evidence_.undefined = LaunchEvidence::Undefined::shown;
    return true;
}

} // namespace cldoctor::verify
