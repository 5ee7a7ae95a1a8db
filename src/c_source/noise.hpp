#pragma once

#include <cstdint>
#include <vector>

namespace cldoctor {

/// Values with no pattern that a wrong offset or a stale buffer could imitate. The same for the same seed. Reproducers
/// have this generator too, so that they need not spell the values out.
template <class T = std::uint32_t> std::vector<T> noise(std::size_t count, std::uint32_t seed) {
    std::vector<T> values(count);
    std::uint32_t state = seed * 2654435761U + 1;
    for (T& value : values) {
        state = state * 1664525U + 1013904223U;
        value = static_cast<T>(state ^ (state >> 16));
    }
    return values;
}

} // namespace cldoctor
