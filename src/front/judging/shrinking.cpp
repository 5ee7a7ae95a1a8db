#include "front/judging/shrinking.hpp"

#include <fmt/core.h>

#include "front/harness/reduction.hpp"
#include "front/judging/variants.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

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
            reduce(best_, {.simpler = [](const Launch& whole) { return smaller_launches(whole, true, 0); },
                           .fails = [&](const Launch& launch) { return take(launch); },
                           .one_pass = true,
                           .deadline = deadline_});
        }
        const Launch with_fewer_items = best_;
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

    /// Oclgrind goes first, so no kernel that has become endless or wild reaches the device.
    [[nodiscard]] bool still_goes_wrong(const Launch& launch) const {
        const Implementation* const oclgrind = devices_.oclgrind(own_.driver->bits);
        if (oclgrind == nullptr) {
            return false;
        }
        const Inspection inspection = Inspector(devices_.runner, *oclgrind, own_).inspect_whole(launch);
        if (!inspection.clears()) {
            return false;
        }
        const Answer answer = devices_.runner.run(own_, launch);
        if (conclusion_.symptom != Symptom::wrong_result) {
            return answer.faulted();
        }
        const auto mismatch =
            answer.counts() ? conclusion_.comparison.between(launch, answer, inspection.answer) : std::nullopt;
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
    std::vector<Launch> found = Shrinker(devices, own, conclusion, seconds).run();
    for (; !found.empty() && weight_of(found.back()) < weight_of(conclusion.launch); found.pop_back()) {
        const GivenLaunch smaller{.launch = found.back(), .own = &own, .parameters = conclusion.parameters};
        if (Conclusion again = judge(devices, smaller); again.outcome == KernelOutcome::driver_fault) {
            return again;
        }
    }
    return conclusion;
}

} // namespace cldoctor::verify
