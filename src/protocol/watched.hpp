#pragma once

// What `trace --watch` and the layer say to each other, beside a CaptureRequest.

#include <bit>

#include "model/watch.hpp"

namespace cldoctor::trace {

/// Holds the text of kernels/watch/summary.cl.
constexpr const char* summary_source_file = "summary";
constexpr const char* watched_suffix = ".watched";

// Of a whole run.
constexpr std::uint32_t most_watched_arguments = 20'000;
constexpr std::uint32_t most_array_kibibytes = 64 << 10;

/// Whether the launch at this position, from 1, is recorded: the first 256, and then 32 each time the count doubles.
constexpr bool is_recorded(std::uint64_t position) {
    return position <= 256 || position % (std::bit_floor(position - 1) / 32) == 0;
}

struct WatchedArray {
    std::size_t argument = 0;
    std::vector<std::uint64_t> shape;
    std::string before;
    std::string after; ///< Empty if nothing changed.
};

struct WatchedFile {
    std::uint32_t process = 0;
    WatchedLaunch launch;
    std::vector<WatchedArray> arrays;
};

} // namespace cldoctor::trace
