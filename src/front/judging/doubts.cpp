// What keeps a driver from blame for a difference that no freedom explains, and the checks that rule it out.

#include <CL/cl.h>
#include <fmt/core.h>

#include "front/judging/gathering.hpp"

namespace cldoctor::verify {
namespace {

using kernel_model::Function;
using kernel_model::FunctionKind;
using kernel_model::Hazard;
using kernel_model::Operation;

/// Less than this on each work-item cannot fill a stack that cldoctor has tried.
constexpr std::size_t private_bytes_worth_a_doubt = std::size_t{64} << 10;

enum class Channels { exact_reals, other_reals, signed_integers, unsigned_integers };

Channels channels_of(const LaunchArgument& image) {
    const std::uint32_t type = image.image.channel_type;
    return type == CL_FLOAT                                        ? Channels::exact_reals
           : type >= CL_SIGNED_INT8 && type <= CL_SIGNED_INT32     ? Channels::signed_integers
           : type >= CL_UNSIGNED_INT8 && type <= CL_UNSIGNED_INT32 ? Channels::unsigned_integers
                                                                   : Channels::other_reals;
}

/// The kinds of channel in the images that an image function may be given.
std::set<Channels> channels_for(const Operation& call, const Launch& launch, const kernel_model::Model& model) {
    std::set<Channels> kinds;
    const bool takes_image = call.calls(FunctionKind::image_read) || call.calls(FunctionKind::image_write);
    for (std::size_t index = 0; index < launch.arguments.size() && takes_image; ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        if (argument.kind == ArgumentKind::image && model.parameters()[index].type->name == call.operands.at(0)->name) {
            kinds.insert(channels_of(launch.arguments.at(argument.shares.value_or(index))));
        }
    }
    return kinds;
}

struct Samplers {
    bool some_address = false; ///< They say what lies outside an image.
    bool some_do_not = false;
    bool some_normalise = false;
};

Samplers samplers_of(const Launch& launch, const kernel_model::Model& model) {
    Samplers samplers;
    for (const LaunchArgument& argument : launch.arguments) {
        if (argument.kind == ArgumentKind::sampler) {
            (argument.sampler.addressing == CL_ADDRESS_NONE ? samplers.some_do_not : samplers.some_address) = true;
            samplers.some_normalise |= argument.sampler.normalized;
        }
    }
    for (const Strings& flags : model.samplers()) {
        const bool addresses = std::ranges::any_of(flags, [](const std::string& flag) {
            return flag.starts_with("CLK_ADDRESS_") && flag != "CLK_ADDRESS_NONE";
        });
        (addresses ? samplers.some_address : samplers.some_do_not) = true;
        samplers.some_normalise |= includes(flags, "CLK_NORMALIZED_COORDS_TRUE");
    }
    return samplers;
}

trace::KernelFault fault_for(const ReplayResults& results, std::size_t operation, const kernel_model::MetHazards& met) {
    const std::string& name = results.model->operations()[operation]->name;
    const Hazard hazard = *met.hazards.rbegin();
    const auto [file, line] = results.model->line_of(operation);
    const auto [x, y, z] = met.work_item;
    return {.what = hazard == Hazard::signed_overflow ? "A signed overflow"
                    : hazard == Hazard::division      ? "An integer division by zero, or of the least value by -1,"
                    : hazard == Hazard::conversion    ? "A conversion to an integer type that cannot hold the value"
                    : hazard == Hazard::image_range
                        ? "A read outside an image, with no addressing mode,"
                        : fmt::format("A call of {} with arguments that it does not allow", name),
            .kernel = results.given.launch.kernel,
            .steps = {{.work_item = fmt::format("Global({},{},{})", x, y, z),
                       .file = kernel_model::given_file_name(results.given.launch, file),
                       .line = line}},
            .details = {"The drivers differ, and agree once each such operation is given one fixed result."},
            .count = 0};
}

} // namespace

std::map<std::size_t, kernel_model::MetHazards> EvidenceGatherer::meet_hazards() {
    const kernel_model::Model& model = *results_.model;
    // A driver that miscompiles the kernel may miscompile the checks, so a reference runs them.
    const Answer* reference = nullptr;
    bool some_flush = !results_.own.claims.denormals;
    for (const ComparedAnswer& other : latest().others) {
        if (other.is_against() && other.answer.implementation != nullptr) {
            some_flush = some_flush || !other.answer.implementation->claims.denormals;
            const auto rank = [](const Answer& each) {
                return std::pair(!each.is_partial, each.role == Role::oclgrind ? 2 : each.is_independent() ? 1 : 0);
            };
            reference = reference == nullptr || rank(other.answer) > rank(*reference) ? &other.answer : reference;
        }
    }
    const Samplers samplers = samplers_of(results_.given.launch, model);
    Variant variant = latest().variant;
    for (std::size_t number = 0; number < model.operations().size(); ++number) {
        const Operation& operation = *model.operations()[number];
        kernel_model::Hazards hazards = hazards_of(operation);
        const bool is_sampled = operation.calls(FunctionKind::image_read) && operation.operands.size() > 2;
        std::erase_if(hazards, [&](Hazard hazard) {
            return (hazard == Hazard::denormal && !some_flush) || (is_sampled && !samplers.some_do_not);
        });
        if (!hazards.empty() && can_replace(operation) && !(is_sampled && samplers.some_address)) {
            variant.rewrite.tamed[number] = hazards;
        } else if (!hazards.empty() && *hazards.rbegin() >= Hazard::signed_overflow) {
            evidence_.doubts.insert(Doubt::unchecked_arithmetic);
        }
    }
    if (variant.rewrite.tamed.empty()) {
        return {};
    }
    variant.is_preprocessed = true;
    kernel_model::Log log = *(variant.rewrite.log = plan_log(model, {}));
    const auto check_on = [&](const Answer& like) {
        const Answer checked = results_.run_like(like, variant);
        if (checked.is_sound()) {
            read_log(model, checked.outcome.outputs.back(), log);
        }
        return checked.is_sound();
    };
    if (reference == nullptr || !check_on(*reference)) {
        evidence_.doubts.insert(Doubt::unchecked_arithmetic);
    } else if (!reference->implementation->claims.denormals && results_.own.claims.denormals &&
               latest().own.is_sound()) {
        // Only a device that keeps denormals sees one being made.
        check_on(latest().own);
    }
    return log.met;
}

void EvidenceGatherer::tame_hazards() {
    if (!results_.model || !still_differs()) {
        return;
    }
    const auto met = meet_hazards();
    const auto tame = [&](Hazard least, Hazard most, std::optional<Freedom> freedom) {
        Variant variant = latest().variant;
        variant.is_preprocessed = true;
        std::vector<trace::KernelFault> faults;
        for (const auto& [operation, there] : met) {
            const kernel_model::Hazards hazards(there.hazards.lower_bound(least), there.hazards.upper_bound(most));
            if (!hazards.empty()) {
                variant.rewrite.tamed[operation].insert(hazards.begin(), hazards.end());
                faults.push_back(fault_for(results_, operation, there));
            }
        }
        return !faults.empty() && still_differs() && try_variant(variant, freedom) ? faults : decltype(faults)();
    };
    if (!first_.own.faulted()) {
        tame(Hazard::denormal, Hazard::denormal, Freedom::denormals);
        tame(Hazard::open_value, Hazard::open_value, Freedom::open_values);
    }
    const auto faults = tame(Hazard::signed_overflow, Hazard::image_range, std::nullopt);
    found_.tamed_undefined = !faults.empty();
    if (evidence_.cause == LaunchEvidence::Cause::undefined_arithmetic) {
        found_.faults = faults;
    }
}

void EvidenceGatherer::note_standing_doubts() {
    if (!results_.model || results_.given.has_one_result) {
        if (results_.no_model && evidence_.difference == Difference::within_rounding) {
            evidence_.doubts.insert(Doubt::no_model);
        }
        return;
    }
    const kernel_model::Model& model = *results_.model;
    const Launch& launch = results_.given.launch;
    const compiler::DeviceClaims& claims = results_.own.claims;
    const auto doubt = [&](Doubt what, bool holds) {
        if (holds) {
            evidence_.doubts.insert(what);
        }
    };
    const auto untested = [&](Freedom freedom, bool holds) {
        if (holds && !first_.own.faulted()) {
            found_.untested.insert(freedom);
        }
    };
    const bool normalises = samplers_of(launch, model).some_normalise;
    for (const Operation* operation : model.operations()) {
        const bool of_reals = operation->name.ends_with("imagef") || operation->name.ends_with("imageh");
        for (const Channels channels : channels_for(*operation, launch, model)) {
            const Channels wanted =
                operation->name.ends_with("ui") ? Channels::unsigned_integers : Channels::signed_integers;
            doubt(Doubt::image_type, of_reals ? channels > Channels::other_reals : channels != wanted);
            untested(Freedom::image_conversion,
                     channels == Channels::other_reals || (normalises && operation->calls(FunctionKind::image_read)));
        }
        untested(Freedom::half_precision, operation->involves(compiler::Scalar::f16));
        untested(Freedom::group_sums, operation->calls(FunctionKind::group_sum) && operation->result->is_real());
        untested(Freedom::inexact_functions, is_inexact(*operation) && !can_replace(*operation));
    }
    untested(Freedom::rounding_mode, results_.traits.has_reals && (!claims.rounds_to_nearest || !claims.infinities));
    doubt(Doubt::untested_freedom, !found_.untested.empty());
    doubt(Doubt::unknown_function, model.calls(FunctionKind::unknown) || model.has(&Function::has_assembly));
    doubt(Doubt::addresses, model.has(&Function::reads_addresses));
    doubt(Doubt::hidden_padding, std::ranges::any_of(latest().others, [&](const ComparedAnswer& other) {
              return other.is_against() && other.mismatch &&
                     results_.comparison.elements_of(other.mismatch->argument).may_hide_padding;
          }));
    std::size_t private_bytes = 0;
    std::ranges::for_each(model.functions(),
                          [&](const Function* function) { private_bytes += function->private_bytes; });
    doubt(Doubt::stack, first_.own.faulted() && (private_bytes >= private_bytes_worth_a_doubt ||
                                                 (first_.own.incident && first_.own.incident->stack_overflow)));
}

/// Aliasing shows only in what an optimiser makes of it.
bool EvidenceGatherer::may_alias() {
    const kernel_model::Model& model = *results_.model;
    const Launch& launch = results_.given.launch;
    bool shares_restricted = false;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const std::size_t owner = launch.arguments[index].shares.value_or(index);
        const kernel_model::Type& one = *model.parameters()[index].type;
        const kernel_model::Type& other = *model.parameters().at(owner).type;
        shares_restricted |= owner != index && (one.is_restrict || other.is_restrict || one.text() != other.text());
    }
    if ((!model.has(&Function::casts_pointers) && !shares_restricted) || has_option(launch, no_optimisation)) {
        return false;
    }
    const Round& round = latest();
    for (const ComparedAnswer& other : first_.others) {
        if (other.answer.role == Role::unoptimised &&
            (other.answer.faulted() || found_.agreeing.contains(other.number))) {
            return false;
        }
    }
    if (!results_.inspector) {
        return true;
    }
    const Launch stricter = results_.launch_of(round.variant);
    const Answer plain = results_.inspector->run(stricter, no_optimisation);
    bool was_compared = false;
    for (const char* level : {"-O1", "-Oz", "-O3"}) {
        const Answer optimised = plain.counts() ? results_.inspector->run(stricter, level) : plain;
        if (optimised.counts() && results_.mismatch(plain, optimised)) {
            return true;
        }
        was_compared = was_compared || optimised.counts();
    }
    return !was_compared;
}

/// A twin does not follow variables. They are ruled out if the difference stays with all of them set to zero.
bool EvidenceGatherer::may_use_unset_variables() {
    const Round& round = latest();
    if (std::ranges::all_of(results_.model->functions(),
                            [](const Function* each) { return each->unset_variables.empty(); })) {
        return false;
    }
    Variant variant = round.variant;
    variant.is_preprocessed = variant.rewrite.zeroes_variables = true;
    const Answer own = results_.run_like(round.own, variant);
    return std::ranges::none_of(round.others, [&](const ComparedAnswer& other) {
        if (!other.is_against() || !other.answer.is_independent() || other.answer.is_partial) {
            return false;
        }
        const Answer again = results_.run_like(other.answer, variant);
        return again.is_sound() && (own.faulted() || (own.counts() && results_.mismatch(own, again)));
    });
}

void EvidenceGatherer::rule_out_undefined_behaviour() {
    const Round& round = latest();
    const bool is_reliable = std::ranges::none_of(first_.others, [](const ComparedAnswer& other) {
        return other.answer.role == Role::oclgrind && other.answer.is_unreliable;
    });
    const bool is_worth_another = found_.last && is_reliable && !results_.is_too_large_for_oclgrind();
    const std::optional<Inspection> again = is_worth_another ? results_.inspect(round.variant) : std::nullopt;
    const std::optional<Inspection>& inspection = again ? again : results_.inspection;
    const bool has_local_memory =
        results_.model->has(&Function::has_local_variables) ||
        std::ranges::count(results_.given.launch.arguments, ArgumentKind::local, &LaunchArgument::kind) > 0;
    const bool is_cleared = inspection && inspection->clears() && is_reliable;
    if (is_cleared && (inspection->saw_unset_memory || !has_local_memory)) {
        found_.cleared_by = "Oclgrind";
    } else if (const auto twin =
                   results_.twin && !found_.last ? results_.twin : results_.inspect_twin(round.variant, true);
               twin && twin->clears() && !(inspection && is_reliable && inspection->found_undefined())) {
        found_.cleared_by = "Checks of every work-item on " + twin->answer.by;
        results_.twin = twin;
        if (may_use_unset_variables()) {
            evidence_.doubts.insert(Doubt::unset_variables);
        }
    } else if (const auto given =
                   twin && twin->found_undefined() && found_.last ? results_.inspect_twin({}, true) : twin;
               given && given->found_undefined()) {
        results_.twin = given;
        // The program's own device could not make that check.
        evidence_.undefined = LaunchEvidence::Undefined::shown;
        return;
    } else {
        found_.is_last_too_large = inspection && inspection->was_too_large();
        evidence_.doubts.insert(is_cleared ? Doubt::unset_memory : Doubt::not_inspected);
    }
    if (evidence_.doubts.empty() && may_alias()) {
        evidence_.doubts.insert(Doubt::aliasing);
    }
}

void EvidenceGatherer::rule_out_doubts() {
    const Round& round = latest();
    if (evidence_.witnesses_with > 0 || !evidence_.doubts.empty()) {
        return;
    }
    if (results_.given.has_one_result) {
        found_.cleared_by = "The checks that were made when it was saved";
    } else {
        rule_out_undefined_behaviour();
    }
    if (evidence_.doubts.empty() && evidence_.agreeing_against >= 2 && !found_.cleared_by.empty()) {
        const Answer again =
            results_.devices.runner.run(results_.own, results_.launch_of(round.variant), {.cold_cache = true});
        evidence_.went_wrong_again =
            again.faulted() || (again.counts() && std::ranges::all_of(round.others, [&](const ComparedAnswer& other) {
                                    return !other.is_against() || results_.mismatch(again, other.answer);
                                }));
    }
}

} // namespace cldoctor::verify
