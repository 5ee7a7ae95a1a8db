#include "front/judging/shrinking.hpp"

#include <fmt/core.h>

#include "front/harness/reduction.hpp"
#include "front/judging/variants.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

constexpr std::size_t large_launch = std::size_t{2} << 20;
/// For one call of a launch that is being cut down.
constexpr double longest_try = 10;

/// Each line with the block that it opens, and runs of such at the outermost level. The longest come first.
std::vector<Stretch> removable_pieces(const Strings& lines) {
    std::vector<Stretch> pieces;
    std::vector<std::pair<std::size_t, std::ptrdiff_t>> open;
    std::vector<std::size_t> outermost_starts{0};
    std::ptrdiff_t depth = 0;
    for (std::size_t line = 0; line < lines.size(); ++line) {
        const Tokens tokens = tokens_in(lines[line]);
        const std::ptrdiff_t change = std::ranges::count(tokens, "{") - std::ranges::count(tokens, "}");
        if (change >= 0 && std::ranges::count(tokens, "FP_CONTRACT") == 0) {
            open.emplace_back(line, depth);
        }
        depth += change;
        for (; !open.empty() && open.back().second >= depth; open.pop_back()) {
            // A function's heading may stand above its brace.
            const std::size_t first = open.back().first;
            const std::size_t heading =
                first > 0 && lines[first].find_first_not_of(" \t\r{") == std::string::npos ? 1 : 0;
            pieces.push_back({first - heading, line + 1 + heading - first});
        }
        if (depth == 0 && change < 0) {
            outermost_starts.push_back(line + 1);
        }
    }
    for (std::size_t step = outermost_starts.size() / 2; step > 0; step /= 2) {
        for (std::size_t index = 0; index + step < outermost_starts.size(); index += step) {
            pieces.push_back({outermost_starts[index], outermost_starts[index + step] - outermost_starts[index]});
        }
    }
    std::erase_if(pieces, [&](const Stretch& piece) {
        return piece.count == 1 && lines[piece.first].find_first_not_of(" \t\r") == std::string::npos;
    });
    std::ranges::stable_sort(pieces, std::greater{},
                             [](const Stretch& piece) { return std::pair(piece.count, piece.first); });
    return pieces;
}

class Shrinker {
public:
    Shrinker(const ReplayDevices& devices, const Implementation& own, const Conclusion& conclusion, double seconds)
        : devices_(devices), own_(own), conclusion_(conclusion), best_(conclusion.launch),
          deadline_(in_seconds(seconds)) {}

    /// The smaller launches that were found, largest first.
    std::vector<Launch> run() {
        if (!best_.kernel.empty()) {
            take_fewer_items();
            blank_unused_memory();
        }
        const Launch with_fewer_items = best_;
        if (conclusion_.outcome == KernelOutcome::application_fault) {
            return {with_fewer_items};
        }
        if (best_.form == ProgramForm::source) {
            const auto fails = [&](const Strings& lines) {
                Launch launch = best_;
                launch.source = join(lines, "\n") + "\n";
                return take(launch);
            };
            reduce_list(split(best_.source, "\n"), removable_pieces, fails, {.deadline = deadline_});
        }
        for (std::size_t argument = 0; argument < best_.arguments.size(); ++argument) {
            shorten_buffer(argument);
        }
        return {with_fewer_items, best_};
    }

private:
    [[nodiscard]] bool build_still_fails(const Launch& launch) const {
        const Implementation* const other =
            conclusion_.answers.empty() ? nullptr : conclusion_.answers.front().implementation;
        if (conclusion_.symptom == Symptom::refusal &&
            (other == nullptr || !devices_.runner.run(*other, portable(launch, own_)).counts())) {
            return false;
        }
        return devices_.runner.run(own_, launch).symptom == conclusion_.symptom;
    }

    void take_fewer_items() {
        std::vector<double> fractions = conclusion_.fractions;
        for (const trace::DeviceFault& fault : conclusion_.twin_faults) {
            const trace::WorkItem& item = fault.item;
            fractions.push_back(linear_id({item[0], item[1], item[2]}) / linear_id({}, true));
        }
        const auto simpler = [&](const Sizes& whole) { return parts_of(whole, true, fractions); };
        reduce(with_sizes({}, best_), {.simpler = simpler,
                                       .fails = [&](const Sizes& part) { return take(with_sizes(best_, part)); },
                                       .one_pass = true,
                                       .deadline = deadline_});
    }

    /// Among the work-items of the whole launch; or their number.
    [[nodiscard]] double linear_id(const std::vector<std::size_t>& item, bool of_end = false) const {
        const Launch& whole = conclusion_.launch;
        double id = of_end ? 1 : 0;
        for (std::size_t axis = whole.global_size.size(); axis-- > 0;) {
            id = id * static_cast<double>(whole.global_size[axis]) +
                 (axis < item.size() ? static_cast<double>(item[axis]) : 0) -
                 (axis < whole.offset.size() && !of_end ? static_cast<double>(whole.offset[axis]) : 0);
        }
        return id;
    }

    /// A buffer can lose only its end. What lies far from the remaining work-items' elements becomes zeros, which
    /// take no room in a zip.
    void blank_unused_memory() {
        constexpr double margin = 16384;
        std::vector<std::size_t> last = best_.offset;
        std::ranges::transform(last, best_.global_size, last.begin(),
                               [](std::size_t start, std::size_t count) { return start + count - 1; });
        if (best_.memory_size() < large_launch || best_.global_size == conclusion_.launch.global_size) {
            return;
        }
        const auto blank = [&](LaunchArgument& argument) {
            const auto size = static_cast<double>(argument.bytes.size());
            std::string kept(argument.bytes.size(), '\0');
            for (const double stride : {0.0, size / linear_id({}, true), 1.0, 2.0, 4.0, 8.0, 16.0}) {
                const auto start =
                    static_cast<std::size_t>(std::clamp(linear_id(best_.offset) * stride - margin, 0.0, size));
                const auto end =
                    static_cast<std::size_t>(std::clamp((linear_id(last) + 1) * stride + margin, 0.0, size));
                std::copy(argument.bytes.data() + start, argument.bytes.data() + std::max(start, end),
                          kept.data() + start);
            }
            argument.bytes = std::move(kept);
        };
        Launch all = best_;
        std::ranges::for_each(all.arguments, blank);
        const bool holds = take(all);
        for (std::size_t index = 0;
             index < all.arguments.size() && !holds && std::chrono::steady_clock::now() < deadline_; ++index) {
            if (all.arguments[index].bytes != best_.arguments[index].bytes) {
                Launch one = best_;
                one.arguments[index] = all.arguments[index];
                take(one);
            }
        }
    }

    /// What a check gave that found nothing undefined, and the twin's faults.
    [[nodiscard]] std::optional<TwinInspection> checked(const Launch& launch) const {
        const Implementation* const oclgrind = devices_.oclgrind(own_.driver->bits);
        const std::vector<const Implementation*> witnesses = devices_.witnesses_for(own_);
        const bool is_own_fault = conclusion_.outcome == KernelOutcome::application_fault;
        if (oclgrind != nullptr && !is_own_fault && (witnesses.empty() || launch.memory_size() < large_launch)) {
            const Inspection inspection = Inspector(devices_.runner, *oclgrind, own_).inspect_whole(launch);
            return inspection.clears() ? std::optional(TwinInspection{inspection.answer}) : std::nullopt;
        }
        // A kernel that has lost lines may be endless, and is kept off a GPU.
        const Implementation* const on = !witnesses.empty() ? witnesses.front() : is_own_fault ? &own_ : nullptr;
        return on != nullptr && (on->is_safe() || launch.source == conclusion_.launch.source)
                   ? inspect_twin(devices_.runner, devices_.models, launch, own_, *on, longest_try)
                   : std::nullopt;
    }

    /// A check goes first, so no kernel that has become endless or wild reaches the device.
    [[nodiscard]] bool still_goes_wrong(const Launch& launch) const {
        const std::optional<TwinInspection> found = checked(launch);
        if (found && conclusion_.outcome == KernelOutcome::application_fault) {
            return std::ranges::any_of(found->faults, [&](const trace::DeviceFault& fault) {
                return fault.is_error() &&
                       std::ranges::any_of(conclusion_.twin_faults, [&](const trace::DeviceFault& first) {
                           return first.kind == fault.kind && first.at.place.line == fault.at.place.line;
                       });
            });
        }
        if (!found || !found->clears()) {
            return false;
        }
        const Answer answer = devices_.runner.run(own_, launch);
        if (conclusion_.symptom != Symptom::wrong_result) {
            return answer.faulted();
        }
        const auto mismatch =
            answer.counts() ? conclusion_.comparison.between(launch, answer, found->answer) : std::nullopt;
        return mismatch.has_value();
    }

    bool take(const Launch& launch) {
        devices_.runner.show(fmt::format("cutting down {}: {}", best_.kernel.empty() ? "a build" : best_.kernel,
                                         counted(split(best_.source, "\n").size(), "line")));
        const bool holds = launch.kernel.empty() ? build_still_fails(launch) : still_goes_wrong(launch);
        best_ = holds ? launch : best_;
        return holds;
    }

    void shorten_buffer(std::size_t index) {
        constexpr std::size_t short_enough = 4096;
        const LaunchArgument& buffer = best_.arguments[index];
        if (buffer.kind != ArgumentKind::buffer || buffer.part ||
            std::ranges::any_of(best_.arguments, [&](const LaunchArgument& each) { return each.shares == index; })) {
            return;
        }
        std::size_t too_short = 0;
        const auto shorter = [&](std::size_t size) {
            std::vector<std::size_t> sizes{size / 16 / 128 * 128, size / 8 / 128 * 128, size / 4 / 128 * 128,
                                           size / 2 / 128 * 128};
            std::erase_if(sizes, [&](std::size_t each) { return size <= short_enough || each <= too_short; });
            return sizes;
        };
        const auto fails = [&](std::size_t size) {
            Launch launch = best_;
            launch.arguments[index].bytes.resize(size);
            launch.arguments[index].unwritten.clear();
            too_short = take(launch) ? too_short : size;
            return too_short != size;
        };
        reduce(buffer.bytes.size(), {.simpler = shorter, .fails = fails, .deadline = deadline_});
    }

    const ReplayDevices& devices_;
    const Implementation& own_;
    const Conclusion& conclusion_;
    Launch best_;
    std::chrono::steady_clock::time_point deadline_;
};

std::size_t weight_of(const Launch& launch) {
    std::size_t weight = launch.source.size();
    std::ranges::for_each(launch.global_size, [&](std::size_t items) { weight += items; });
    std::ranges::for_each(launch.arguments, [&](const LaunchArgument& each) { weight += each.bytes.size(); });
    return weight;
}

} // namespace

Conclusion shrink(const ReplayDevices& devices, const Implementation& own, Conclusion conclusion, double seconds) {
    // Each try of a hang would take minutes. A wrong function has its probe, and a mask fits only one size of launch.
    if (conclusion.symptom == Symptom::hang || conclusion.probe || conclusion.comparison.ignores_values()) {
        return conclusion;
    }
    const bool is_drivers = conclusion.outcome == KernelOutcome::driver_fault;
    if (!is_drivers && (conclusion.twin_faults.empty() || conclusion.launch.memory_size() < large_launch)) {
        return conclusion;
    }
    // Each try of a large launch takes seconds.
    seconds *= 1 + static_cast<double>(conclusion.launch.memory_size()) / 2e8;
    std::vector<Launch> found = Shrinker(devices, own, conclusion, seconds).run();
    for (; !found.empty() && weight_of(found.back()) < weight_of(conclusion.launch); found.pop_back()) {
        const GivenLaunch smaller{.launch = found.back(), .own = &own, .parameters = conclusion.parameters};
        if (Conclusion again = judge(devices, smaller); again.outcome == conclusion.outcome) {
            return again;
        }
    }
    return conclusion;
}

} // namespace cldoctor::verify
