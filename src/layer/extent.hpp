#pragma once

#include <algorithm>
#include <cstdint>

namespace cldoctor::trace {

/// Bytes of a buffer or an image: rows of `width` bytes, in slices.
struct Extent {
    std::uint64_t start = 0;
    std::uint64_t width = 0;
    std::uint64_t rows = 1;
    std::uint64_t row_pitch = 0;
    std::uint64_t slices = 1;
    std::uint64_t slice_pitch = 0;

    [[nodiscard]] std::uint64_t end() const {
        return start + (slices - 1) * slice_pitch + (rows - 1) * row_pitch + width;
    }
    [[nodiscard]] bool is_empty() const { return width == 0 || rows == 0 || slices == 0; }
    [[nodiscard]] bool is_contiguous() const { return end() - start == width * rows * slices; }
    [[nodiscard]] bool covers(const Extent& other) const {
        return is_contiguous() && start <= other.start && end() >= other.end();
    }

    /// Whether it has any of the bytes from `from` up to `to`.
    [[nodiscard]] bool touches(std::uint64_t from, std::uint64_t to) const {
        // The first piece, at this pitch and of this length, that ends after `from`.
        const auto first_after = [&](std::uint64_t origin, std::uint64_t length, std::uint64_t pitch) {
            return from < origin + length ? 0 : pitch == 0 ? 1 : (from - origin - length) / pitch + 1;
        };
        const std::uint64_t slice = first_after(start, (rows - 1) * row_pitch + width, slices > 1 ? slice_pitch : 0);
        const std::uint64_t origin = start + slice * slice_pitch;
        return slice < slices && origin + first_after(origin, width, rows > 1 ? row_pitch : 0) * row_pitch < to;
    }

    [[nodiscard]] bool overlaps(const Extent& other) const {
        constexpr std::uint64_t most_rows_tried = 1 << 16;
        if (is_empty() || other.is_empty() || !other.touches(start, end())) {
            return false;
        }
        const std::uint64_t count = is_contiguous() ? 0 : std::min(rows * slices, most_rows_tried);
        for (std::uint64_t row = 0; row < count; ++row) {
            const std::uint64_t from = start + row / rows * slice_pitch + row % rows * row_pitch;
            if (other.touches(from, from + width)) {
                return true;
            }
        }
        return count == 0;
    }

    bool operator==(const Extent&) const = default;
};

} // namespace cldoctor::trace
