#pragma once

#include <fmt/core.h>

namespace cldoctor {

/// "1.25 s", "340 ms" or "12 µs".
inline std::string duration_text(double seconds) {
    return seconds >= 99.95      ? fmt::format("{:.0f} s", seconds)
           : seconds >= 0.9995   ? fmt::format("{:.3g} s", seconds)
           : seconds >= 9.995e-4 ? fmt::format("{:.3g} ms", seconds * 1e3)
                                 : fmt::format("{:.3g} µs", seconds * 1e6);
}

} // namespace cldoctor
