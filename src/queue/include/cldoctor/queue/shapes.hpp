#pragma once

// Positions, sizes and host arrays in up to three dimensions. The first dimension varies fastest.

#include <array>
#include <concepts>
#include <ranges>
#include <span>

#include "cldoctor/queue/errors.hpp"

namespace cldoctor::queue {

struct Index {
    constexpr Index() = default;
    template <std::integral... Numbers>
    requires(sizeof...(Numbers) <= 3) constexpr Index(Numbers... numbers)
        : along{static_cast<std::size_t>(numbers)...} {}

    std::array<std::size_t, 3> along{};
};

/// With one dimension, a run of elements that may cross rows; with more, a box. With none, all the rest.
struct Extent {
    constexpr Extent() = default;
    template <std::integral... Numbers>
    requires(sizeof...(Numbers) <= 3) constexpr Extent(Numbers... numbers) {
        ((along.at(dimensions++) = static_cast<std::size_t>(numbers)), ...);
    }

    /// Throws Error if it does not fit in a size_t.
    [[nodiscard]] std::size_t count() const;
    bool operator==(const Extent&) const = default;

    std::array<std::size_t, 3> along{1, 1, 1};
    unsigned dimensions = 0;
};

template <class T> class Array {
public:
    explicit Array(Extent shape) : shape_(shape), values_(shape.count()) {}

    Array(Extent shape, std::vector<T> values) : shape_(shape), values_(std::move(values)) {
        if (values_.size() != shape.count()) {
            throw Error("an array of " + std::to_string(shape.count()) + " elements was given " +
                        std::to_string(values_.size()));
        }
    }

    T& operator()(std::size_t x, std::size_t y = 0, std::size_t z = 0) { return values_[position(x, y, z)]; }
    const T& operator()(std::size_t x, std::size_t y = 0, std::size_t z = 0) const {
        return values_[position(x, y, z)];
    }

    [[nodiscard]] const Extent& shape() const { return shape_; }
    [[nodiscard]] const std::vector<T>& values() const { return values_; }
    [[nodiscard]] T* data() { return values_.data(); }
    [[nodiscard]] const T* data() const { return values_.data(); }

private:
    [[nodiscard]] std::size_t position(std::size_t x, std::size_t y, std::size_t z) const {
        return (z * shape_.along[1] + y) * shape_.along[0] + x;
    }

    Extent shape_;
    std::vector<T> values_;
};

/// Host memory that belongs to the caller, and must last until the launch has ended.
template <class T> struct View {
    using Plain = std::remove_const_t<T>;

    View(T* start, Extent extent) : data(start), shape(extent) {}
    View(T& value) : data(&value), shape(1) {}
    View(std::conditional_t<std::is_const_v<T>, const Array<Plain>, Array<Plain>>& array)
        : data(array.data()), shape(array.shape()) {}

    template <std::ranges::contiguous_range Elements>
    requires std::ranges::borrowed_range<Elements> && std::is_same_v<std::ranges::range_value_t<Elements>, Plain>
    View(Elements&& elements) // NOLINT(bugprone-forwarding-reference-overload): a View is not a range
        : data(std::ranges::data(elements)), shape(std::ranges::size(elements)) {}

    T* data;
    Extent shape;
};

} // namespace cldoctor::queue
