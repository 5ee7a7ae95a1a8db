// A kernel's own faults that show without Oclgrind.

#include <fmt/core.h>

#include "verify/hearing.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

constexpr char other_filling = '\x5b';

} // namespace

std::optional<trace::KernelFault> Hearing::overrun_on_two_drivers() const {
    const Answer* first = nullptr;
    for (const Answer& answer : seen_.answers) {
        first = first != nullptr || answer.outcome.guard_hits.empty() ? first : &answer;
        if (answer.outcome.guard_hits.empty() || answer.family == first->family) {
            continue;
        }
        const auto& [argument, offset] = first->outcome.guard_hits.front();
        return trace::KernelFault{
            .kind = trace::KernelFaultKind::out_of_bounds,
            .what = "A write outside a buffer",
            .kernel = launch_.kernel,
            .details = {fmt::format("It changed the guard zones on both {} and {}.", first->by, answer.by)},
            .argument = fmt::format("{}, at byte {} of {}", argument_phrase(seen_.parameters, argument), offset,
                                    launch_.arguments[argument].bytes.size())};
    }
    return std::nullopt;
}

std::optional<trace::KernelFault> Hearing::dependence_on_unwritten_memory() const {
    const bool is_cleared = seen_.inspection && seen_.inspection->clears() && seen_.inspection->left_out.empty();
    const auto is_read_unwritten = [](const LaunchArgument& each) { return !each.unwritten.empty(); };
    if (is_cleared || seen_.traits.has_atomics || std::ranges::none_of(launch_.arguments, is_read_unwritten)) {
        return std::nullopt;
    }
    const Launch refilled = filled_with(launch_, other_filling);
    Answer answer = seen_.run_own(refilled);
    if (!answer.counts()) {
        return std::nullopt;
    }
    // What still holds the filling was not written, or was only copied.
    for (std::size_t output = 0; output < answer.outcome.outputs.size(); ++output) {
        const std::string& usual = seen_.own().outcome.outputs[output];
        std::string& other = answer.outcome.outputs[output];
        for (std::size_t byte = 0; byte < other.size(); ++byte) {
            other[byte] = other[byte] == other_filling && usual[byte] == '\0' ? '\0' : other[byte];
        }
    }
    const auto changed = seen_.mismatch(seen_.own(), answer);
    const Answer again = changed ? seen_.run_own(launch_) : Answer();
    if (!changed || !again.counts() || seen_.mismatch(seen_.own(), again)) {
        return std::nullopt;
    }
    return trace::KernelFault{
        .kind = trace::KernelFaultKind::uninitialised,
        .what = "A read of memory that nothing wrote",
        .kernel = launch_.kernel,
        .details = {"What the kernel writes changes with what such memory happens to hold."},
        .argument =
            fmt::format("{}, at element {}", argument_phrase(seen_.parameters, changed->argument), changed->index)};
}

} // namespace cldoctor::verify
