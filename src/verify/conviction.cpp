// What it takes to blame a driver.

#include <cmath>

#include <fmt/core.h>

#include "verify/hearing.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

/// Values so small that a product of two would be denormal.
bool has_tiny_floats(const Launch& launch, const Parameters& parameters) {
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const std::string& bytes = launch.arguments[index].bytes;
        const bool of_floats = index < parameters.size() && parameters[index].type.starts_with("float");
        for (std::size_t at = 0; of_floats && at + 4 <= bytes.size(); at += 4) {
            const auto size = std::abs(compiler::Value::read(compiler::Scalar::f32, bytes, at).real());
            if (size > 0 && size < 1e-18L) {
                return true;
            }
        }
    }
    return false;
}

} // namespace

std::string Hearing::remaining_doubt() const {
    const Traits& traits = seen_.traits;
    const compiler::DeviceClaims& claims = case_.own->claims;
    if (!traits.inexact.empty() || (traits.divides && !claims.exact_division)) {
        return fmt::format("The kernel may magnify the lawful inexactness of {}.",
                           traits.inexact.empty() ? "division" : listed(traits.inexact));
    }
    if (!traits.partly_defined.empty()) {
        return fmt::format("For some arguments, the result of {} is up to the device.", listed(traits.partly_defined));
    }
    if (traits.has_reals && (!claims.rounds_to_nearest || !claims.infinities ||
                             (!claims.denormals && has_tiny_floats(launch_, seen_.parameters)))) {
        return "The device may lawfully round otherwise, or flush denormal values to zero.";
    }
    return "";
}

std::string Hearing::doubt_from_optimising(const Answer& unoptimised) const {
    bool compared = false;
    for (const char* level : {"-O1", "-Oz", "-O3"}) {
        const Answer optimised = Inspector(*seen_.inspector).run(launch_, level);
        if (optimised.counts() && differ_widely(unoptimised, optimised)) {
            return "Oclgrind itself gives one result optimised and another not. That is the mark of undefined "
                   "behaviour that it cannot see, such as signed overflow or aliasing.";
        }
        compared = compared || optimised.counts();
    }
    return compared ? "" : "Oclgrind cannot run it optimised, so signed overflow and aliasing are not ruled out.";
}

Ruling Hearing::rule_on_driver(const Answers& rivals) {
    const bool is_inspected = seen_.inspection && seen_.inspection->clears();
    if (is_inspected) {
        if (auto fault = Inspector(*seen_.inspector).undefined_arithmetic(launch_)) {
            return conclude({.outcome = application_fault, .faults = {*fault}});
        }
    }
    const auto sides_with_device = [&](const Answer& answer) {
        return answer.is_independent() && (failure_ != nullptr ? answer.faulted() && answer.symptom != Symptom::hang
                                                               : answer.counts() && !answer.is_partial &&
                                                                     std::ranges::count(rivals, &answer) == 0);
    };
    const auto allies = std::ranges::count_if(seen_.answers, sides_with_device);
    const bool is_supported =
        failure_ == nullptr && allies >= std::ssize(rivals) && std::ranges::all_of(rivals, &Answer::is_independent);
    const auto oclgrind = std::ranges::find(rivals, Role::oclgrind, &Answer::role);
    if (allies > 0) {
        return unsettled(is_supported ? "At least as many witnesses side with the device, so the other driver is the "
                                        "likelier to be wrong."
                                      : "A witness sides with the device.",
                         "Run the program on the other driver under cldoctor verify, or name more with --against.",
                         !is_supported);
    }
    if (oclgrind == rivals.end() && is_inspected) {
        return unsettled("Oclgrind found nothing undefined, but its own result does not count." + own_wrong_functions(),
                         "Judge by the table which result is right.");
    }
    if (oclgrind == rivals.end() || !(is_inspected || case_.has_one_result)) {
        return unsettled("Oclgrind has not cleared the whole launch, so the kernel's own faults are not ruled out." +
                             own_wrong_functions(),
                         seen_.inspector ? "Try a smaller input, or name more drivers with --against." : "");
    }
    if (const std::string doubt = is_inspected ? doubt_from_optimising(**oclgrind) : ""; !doubt.empty()) {
        return unsettled(doubt, "Look for signed arithmetic that overflows, and for casts between pointer types.");
    }
    if (std::ranges::none_of(rivals, [&](const Answer* other) {
            return other != *oclgrind && (failure_ != nullptr || !differ_widely(**oclgrind, *other));
        })) {
        Ruling ruling =
            unsettled("Only Oclgrind stands against the device, and it can be wrong too." + own_wrong_functions(),
                      "Install another maker's driver, or name one with --against.");
        look_for_way_out(**oclgrind, ruling);
        return ruling;
    }
    if (const std::string doubt = failure_ != nullptr || case_.has_one_result ? "" : remaining_doubt();
        !doubt.empty()) {
        const std::string wrong = own_wrong_functions();
        return unsettled(doubt + wrong, "Judge by the size of the difference whether rounding can account for it.",
                         !wrong.empty() || !rivals.back()->is_independent() || seen_.traits.inexact.empty());
    }
    return convict(**oclgrind);
}

std::string Hearing::own_wrong_functions() const {
    const Strings wrong = failure_ != nullptr ? Strings() : seen_.wrong_functions(*case_.own);
    return wrong.empty() ? "" : fmt::format(" A probe shows that the device gets {} wrong.", listed(wrong));
}

bool Hearing::matches(const Answer& answer, const Answer& right) const {
    return answer.counts() && !answer.faulted() && !differ_widely(answer, right);
}

void Hearing::look_for_way_out(const Answer& right, Ruling& ruling) const {
    const auto is_right = [&](const Answer& answer) { return matches(answer, right); };
    for (const Answer& answer : seen_.answers) {
        if (answer.role == Role::other_version && is_right(answer)) {
            ruling.remarks.push_back(
                fmt::format("Another version of the driver, {}, agrees with Oclgrind.", answer.by));
        }
    }
    find_cure(bench_, *case_.own, is_right, ruling);
}

Ruling Hearing::convict(const Answer& right) {
    if (matches(bench_.replayer.run(*case_.own, launch_, {.cold_cache = true}), right)) {
        return unsettled("It did not go wrong a second time.",
                         "Run it again. If it comes and goes, suspect the hardware.");
    }
    if (failure_ == nullptr) {
        point_at(right);
    }
    Ruling ruling{.outcome = driver_fault,
                  .reason = "Oclgrind found nothing undefined, another run agrees with it, no witness sides with the "
                            "driver, and the driver went wrong again with an empty cache.",
                  .has_one_result = failure_ == nullptr || (!seen_.traits.rounds() && !seen_.traits.has_atomics)};
    note_failure(ruling);
    ruling = conclude(std::move(ruling));
    look_for_way_out(right, ruling);
    return ruling;
}

} // namespace cldoctor::verify
