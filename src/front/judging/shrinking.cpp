#include "front/judging/shrinking.hpp"

#include <chrono>

#include <fmt/core.h>

#include "front/judging/variants.hpp"
#include "system/terminal.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

using Clock = std::chrono::steady_clock;

struct LineRange {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// Each line with the block that it opens, and runs of such at the outermost level. The longest come first.
std::vector<LineRange> removable_pieces(const Strings& lines) {
    std::vector<LineRange> pieces;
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
    std::erase_if(pieces, [&](const LineRange& piece) {
        return piece.count == 1 && lines[piece.first].find_first_not_of(" \t\r") == std::string::npos;
    });
    std::ranges::stable_sort(pieces, std::greater{},
                             [](const LineRange& piece) { return std::pair(piece.count, piece.first); });
    return pieces;
}

class Shrinker {
public:
    Shrinker(const ReplayDevices& devices, const Implementation& own, const Conclusion& conclusion, double seconds)
        : devices_(devices), own_(own), conclusion_(conclusion), best_(conclusion.launch),
          deadline_(Clock::now() +
                    std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds))) {}

    /// The smaller launches that were found, largest first.
    std::vector<Launch> run() {
        if (!best_.kernel.empty()) {
            const std::vector<Launch> smaller = smaller_launches(best_, true, 0);
            (void)std::ranges::any_of(smaller, [&](const Launch& launch) { return take(launch); });
        }
        milestones_.push_back(best_);
        while (best_.form == ProgramForm::source && remove_lines()) {
        }
        for (std::size_t argument = 0; argument < best_.arguments.size(); ++argument) {
            shorten_buffer(argument);
        }
        milestones_.push_back(best_);
        return milestones_;
    }

private:
    [[nodiscard]] bool has_time() const { return Clock::now() < deadline_ && system::interruption() == 0; }

    [[nodiscard]] bool build_still_fails(const Launch& launch) const {
        const Implementation* const other =
            conclusion_.answers.empty() ? nullptr : conclusion_.answers.front().implementation;
        if (conclusion_.symptom == Symptom::refusal &&
            (other == nullptr || !devices_.replayer.run(*other, portable(launch, own_)).counts())) {
            return false;
        }
        return devices_.replayer.run(own_, launch).symptom == conclusion_.symptom;
    }

    /// Oclgrind goes first, so no kernel that has become endless or wild reaches the device.
    [[nodiscard]] bool still_goes_wrong(const Launch& launch) const {
        const Implementation* const oclgrind = devices_.oclgrind(own_.driver->bits);
        if (oclgrind == nullptr) {
            return false;
        }
        const Inspection inspection = Inspector(devices_.replayer, *oclgrind, own_).inspect_whole(launch);
        if (!inspection.clears()) {
            return false;
        }
        const Answer answer = devices_.replayer.run(own_, launch);
        if (conclusion_.symptom != Symptom::wrong_result) {
            return answer.faulted();
        }
        const auto mismatch =
            answer.counts() ? conclusion_.comparison.between(launch, answer, inspection.answer) : std::nullopt;
        return mismatch.has_value();
    }

    bool take(const Launch& launch) {
        devices_.replayer.show(fmt::format("cutting down {}: {}", best_.kernel.empty() ? "a build" : best_.kernel,
                                           counted(split(best_.source, "\n").size(), "line")));
        const bool holds = has_time() && (launch.kernel.empty() ? build_still_fails(launch) : still_goes_wrong(launch));
        best_ = holds ? launch : best_;
        return holds;
    }

    bool remove_lines() {
        const Strings lines = split(best_.source, "\n");
        std::vector<bool> kept(lines.size(), true);
        bool removed = false;
        for (const auto& [first, count] : removable_pieces(lines)) {
            if (!has_time() || !kept[first]) {
                continue;
            }
            std::vector<bool> fewer = kept;
            std::fill_n(fewer.begin() + static_cast<std::ptrdiff_t>(first), count, false);
            Launch launch = best_;
            launch.source.clear();
            for (std::size_t line = 0; line < lines.size(); ++line) {
                launch.source += fewer[line] ? lines[line] + "\n" : "";
            }
            if (!launch.source.empty() && take(launch)) {
                kept = std::move(fewer);
                removed = true;
            }
        }
        return removed;
    }

    void shorten_buffer(std::size_t index) {
        constexpr std::size_t short_enough = 4096;
        const auto is_whole = [&](const LaunchArgument& each) { return each.shares != index; };
        for (std::size_t divisor = 16; divisor > 1 && has_time();) {
            Launch launch = best_;
            LaunchArgument& argument = launch.arguments[index];
            if (argument.kind != ArgumentKind::buffer || argument.bytes.size() <= short_enough || argument.part ||
                !std::ranges::all_of(launch.arguments, is_whole)) {
                return;
            }
            argument.bytes.resize(argument.bytes.size() / divisor / 128 * 128);
            argument.unwritten.clear();
            divisor /= take(launch) ? 1 : 2;
        }
    }

    const ReplayDevices& devices_;
    const Implementation& own_;
    const Conclusion& conclusion_;
    Launch best_;
    std::vector<Launch> milestones_;
    Clock::time_point deadline_;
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
