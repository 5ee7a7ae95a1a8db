#pragma once

#include <functional>

#include "text/text.hpp"

namespace cldoctor {

/// A part of `items`, in their order, for which `holds` is still true and from which nothing more
/// can be taken. `holds` must be true of all the items. Halves go first, so one culprit among n
/// takes about 2 log n tests.
inline Strings least_subset(Strings items, const std::function<bool(const Strings&)>& holds) {
    for (std::size_t step = (items.size() + 1) / 2; step > 0; step = step == 1 ? 0 : (step + 1) / 2) {
        for (std::size_t start = 0; start < items.size();) {
            Strings rest = items;
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(start),
                       rest.begin() + static_cast<std::ptrdiff_t>(std::min(start + step, items.size())));
            if (!rest.empty() && holds(rest)) {
                items = std::move(rest);
            } else {
                start += step;
            }
        }
    }
    return items;
}

} // namespace cldoctor
