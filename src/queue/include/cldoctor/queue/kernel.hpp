#pragma once

#include "cldoctor/queue/buffer.hpp"

namespace cldoctor::queue {

/// The work-items of a launch: Range(64), or Range(64, 64).in_groups_of({8, 8}).from({1, 1}).
struct Range {
    Range(Extent size) : global(size) {}
    template <std::integral... Numbers>
    requires(sizeof...(Numbers) >= 1 && sizeof...(Numbers) <= 3) Range(Numbers... numbers) : global(numbers...) {}

    [[nodiscard]] Range in_groups_of(Extent size) const {
        Range range = *this;
        range.local = size;
        return range;
    }

    [[nodiscard]] Range from(Index first) const {
        Range range = *this;
        range.offset = first;
        return range;
    }

    Extent global;
    Extent local; ///< With no dimensions, the driver chooses.
    Index offset;
};

/// The argument for a __local pointer.
struct Local {
    std::size_t bytes;
};

class Kernel;

namespace detail {

/// How one argument is given to the driver.
struct ArgumentType {
    enum { bytes, local, buffer, memory } kind;
    std::size_t size;
    double (*as_double)(const void* value) = nullptr; ///< Only for a number.
    bool is_real = false;
};

template <class T> constexpr ArgumentType argument_type() {
    if constexpr (std::is_base_of_v<UntypedBuffer, T>) {
        return {ArgumentType::buffer, 0};
    } else if constexpr (std::is_base_of_v<cl::Memory, T>) {
        return {ArgumentType::memory, 0};
    } else if constexpr (std::is_arithmetic_v<T>) {
        return {ArgumentType::bytes, sizeof(T),
                [](const void* value) { return static_cast<double>(*static_cast<const T*>(value)); },
                std::is_floating_point_v<T>};
    } else {
        static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                      "a kernel's argument is a Buffer, a cl::Memory, a Local or plain data");
        return {std::is_same_v<T, Local> ? ArgumentType::local : ArgumentType::bytes, sizeof(T)};
    }
}

/// The children are the kernel, the range, and an argument for each type.
NodePtr launch_node(std::vector<NodePtr> children, std::span<const ArgumentType> types);

template <> class Chain<Kernel> {
public:
    /// Each argument is a Buffer, a cl::Memory, a Local or plain data, or a queue that yields one.
    template <class... Arguments>
    [[nodiscard]] Queue<Kernel> launch(const Argument<Range>& range, Arguments&&... arguments) const;
};

} // namespace detail

/// A kernel of a Program. Copies are the same kernel, and any threads may launch it at once.
class Kernel {
public:
    Kernel(const Context& context, cl::Kernel kernel, std::string name);

    [[nodiscard]] const std::string& name() const;
    [[nodiscard]] const Context& context() const;

    /// The start of a chain of launches.
    [[nodiscard]] Queue<Kernel> queue() const;

    /// One launch, run at once.
    template <class... Arguments> void launch(const Argument<Range>& range, Arguments&&... arguments) const;

    void enqueue(Slot& slot, const Range& range, detail::Values arguments,
                 std::span<const detail::ArgumentType> types) const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

template <class... Arguments>
Queue<Kernel> detail::Chain<Kernel>::launch(const Argument<Range>& range, Arguments&&... arguments) const {
    static constexpr std::array<ArgumentType, sizeof...(Arguments)> types{argument_type<YieldOf<Arguments>>()...};
    return Queue<Kernel>(launch_node({static_cast<const Queue<Kernel>&>(*this).node(), range.node(),
                                      as_queue(std::forward<Arguments>(arguments)).node()...},
                                     types));
}

template <class... Arguments> void Kernel::launch(const Argument<Range>& range, Arguments&&... arguments) const {
    queue().launch(range, std::forward<Arguments>(arguments)...).run(context());
}

} // namespace cldoctor::queue
