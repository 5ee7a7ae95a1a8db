#pragma once

// The one search for something smaller that still fails. A reduction only says what may be left out, and how to try it.

#include <algorithm>
#include <bit>
#include <chrono>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "system/terminal.hpp"
#include "text/text.hpp"

namespace cldoctor {

/// Leaves one thing out, also after other cuts have been made. Gives nothing if it no longer applies.
template <class Subject> using Cut = std::function<std::optional<Subject>(const Subject&)>;

/// It has `cuts_of` or `simpler`, and `fails` or `each_fails`. The biggest gains come first.
template <class Subject> struct Reduction {
    std::function<std::vector<Cut<Subject>>(const Subject&)> cuts_of;
    /// For changes that cannot be combined: the first that fails ends the pass.
    std::function<std::vector<Subject>(const Subject&)> simpler;
    std::function<bool(const Subject&)> fails;
    /// Gets up to `batch`, and may answer for only the first of them. No answer ends the search.
    std::function<std::vector<bool>(const std::vector<Subject>&)> each_fails;
    std::size_t batch = 1;
    std::function<std::string(const Subject&)> text_of; ///< If it is set, no text is tried twice.
    bool one_pass = false;
    std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

inline std::chrono::steady_clock::time_point in_seconds(double seconds) {
    return std::chrono::steady_clock::now() +
           std::chrono::duration_cast<std::chrono::steady_clock::duration>(std::chrono::duration<double>(seconds));
}

/// Makes passes until one gains nothing, since what a larger subject needed a smaller one may not. Of a batch, the
/// first that fails is kept, and the cuts of the others that fail are then tried all at once.
template <class Subject> Subject reduce(Subject subject, const Reduction<Subject>& how) {
    using Cuts = std::vector<Cut<Subject>>;
    std::deque<Cuts> waiting;
    std::set<std::string> seen;
    for (bool needs_pass = true; std::chrono::steady_clock::now() < how.deadline && system::interruption() == 0;) {
        if (waiting.empty() && !std::exchange(needs_pass, false)) {
            break;
        }
        if (waiting.empty() && how.simpler) {
            for (Subject& whole : how.simpler(subject)) {
                waiting.emplace_back(1, [made = std::move(whole)](const Subject&) { return made; });
            }
        } else if (waiting.empty()) {
            std::ranges::transform(how.cuts_of(subject), std::back_inserter(waiting),
                                   [](const Cut<Subject>& cut) { return Cuts{cut}; });
        }
        std::vector<Subject> candidates;
        std::vector<Cuts> made_by;
        for (; !waiting.empty() && candidates.size() < how.batch; waiting.pop_front()) {
            std::optional<Subject> candidate;
            for (const Cut<Subject>& cut : waiting.front()) {
                if (auto next = cut(candidate ? *candidate : subject)) {
                    candidate = std::move(next);
                }
            }
            if (candidate && (!how.text_of || seen.insert(how.text_of(*candidate)).second)) {
                candidates.push_back(std::move(*candidate));
                made_by.push_back(std::move(waiting.front()));
            }
        }
        if (candidates.empty()) {
            continue;
        }
        const auto fails = how.fails ? std::vector<bool>{how.fails(candidates.front())} : how.each_fails(candidates);
        if (fails.empty()) {
            break;
        }
        const auto first = static_cast<std::size_t>(std::find(fails.begin(), fails.end(), true) - fails.begin());
        Cuts promising;
        for (std::size_t index = candidates.size(); index-- > 0;) {
            if (index >= fails.size()) {
                seen.erase(how.text_of ? how.text_of(candidates[index]) : "");
                waiting.push_front(std::move(made_by[index]));
            } else if (fails[index] && index != first) {
                promising.insert(promising.begin(), made_by[index].begin(), made_by[index].end());
            } else if (!fails[index] && made_by[index].size() > 1) {
                std::transform(made_by[index].rbegin(), made_by[index].rend(), std::front_inserter(waiting),
                               [](const Cut<Subject>& cut) { return Cuts{cut}; });
            }
        }
        if (first < fails.size()) {
            subject = std::move(candidates[first]);
            needs_pass = !how.one_pass;
            waiting.push_front(std::move(promising));
            waiting.resize(how.simpler ? 0 : waiting.size());
        }
    }
    return subject;
}

/// Neighbours in a list.
struct Stretch {
    std::size_t first = 0;
    std::size_t count = 0;
};

/// Reduces a list by the stretches that may be left out of it, but never to nothing. `limits` says when to stop.
inline Strings reduce_list(const Strings& items,
                           const std::function<std::vector<Stretch>(const Strings&)>& stretches_of,
                           const std::function<bool(const Strings&)>& fails,
                           Reduction<std::vector<std::size_t>> limits) {
    using Indexes = std::vector<std::size_t>;
    const auto chosen = [&](const Indexes& kept) {
        Strings some;
        std::ranges::transform(kept, std::back_inserter(some), [&](std::size_t index) { return items[index]; });
        return some;
    };
    limits.fails = [&](const Indexes& kept) { return fails(chosen(kept)); };
    limits.cuts_of = [&](const Indexes& kept) {
        std::vector<Cut<Indexes>> cuts;
        for (const Stretch& stretch : stretches_of(chosen(kept))) {
            cuts.emplace_back([from = kept[stretch.first], to = kept[stretch.first + stretch.count - 1]](Indexes rest) {
                const bool applies = std::ranges::binary_search(rest, from);
                std::erase_if(rest, [&](std::size_t index) { return index >= from && index <= to; });
                return applies && !rest.empty() ? std::optional(std::move(rest)) : std::nullopt;
            });
        }
        return cuts;
    };
    Indexes all(items.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    return chosen(reduce(all, limits));
}

/// A part of `items`, in their order, for which `holds` is still true and from which nothing more can be taken. `holds`
/// must be true of all the items. Halves go first, so one culprit among n takes about 2 log n tests.
inline Strings least_subset(const Strings& items, const std::function<bool(const Strings&)>& holds) {
    const auto halves = [](const Strings& all) {
        std::vector<Stretch> stretches;
        for (std::size_t step = std::bit_ceil(all.size()) / 2; step > 0; step /= 2) {
            for (std::size_t first = 0; first < all.size(); first += step) {
                stretches.push_back({first, std::min(step, all.size() - first)});
            }
        }
        return stretches;
    };
    return reduce_list(items, halves, holds, {.one_pass = true});
}

} // namespace cldoctor
