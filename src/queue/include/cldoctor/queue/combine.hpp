#pragma once

// Queues in sequence and in parallel. An operand that is not a queue is taken as a constant.

#include "cldoctor/queue/queue.hpp"

namespace cldoctor::queue {
namespace detail {

template <class... Operands> auto combine(NodeKind kind, Operands&&... operands) {
    using Last = std::tuple_element_t<sizeof...(Operands) - 1, std::tuple<YieldOf<Operands>...>>;
    return Queue<Last>(make_node({.kind = kind, .children = {as_queue(std::forward<Operands>(operands)).node()...}}));
}

template <class Callable, class... Operands>
auto combine_with(NodeKind kind, Callable callable, Operands&&... operands) {
    return Queue<ResultOf<Callable, YieldOf<Operands>...>>(
        make_node({.kind = kind,
                   .name = "combine",
                   .children = {as_queue(std::forward<Operands>(operands)).node()...},
                   .function = typed<YieldOf<Operands>...>(std::move(callable))}));
}

template <class T> std::vector<NodePtr> nodes_of(const std::vector<Queue<T>>& queues) {
    std::vector<NodePtr> nodes;
    nodes.reserve(queues.size());
    for (const Queue<T>& queue : queues) {
        nodes.push_back(queue.node());
    }
    return nodes;
}

template <class T> Queue<T> combine_all(NodeKind kind, const std::vector<Queue<T>>& queues) {
    if (queues.empty() && !std::is_void_v<T>) {
        throw Error("an empty list of queues has no result");
    }
    return Queue<T>(make_node({.kind = kind, .children = nodes_of(queues)}));
}

template <class Callable, class T>
auto combine_all_with(NodeKind kind, Callable callable, const std::vector<Queue<T>>& queues) {
    const auto gather = [callable = std::move(callable)](Values values) {
        std::vector<T> results;
        results.reserve(values.size());
        for (const Value& value : values) {
            results.push_back(as<T>(value));
        }
        return call(callable, results);
    };
    return Queue<ResultOf<Callable, std::vector<T>>>(
        make_node({.kind = kind, .name = "combine", .children = nodes_of(queues), .function = gather}));
}

template <class... Operands>
concept SomeQueue = (IsQueue<Operands> || ...);

} // namespace detail

/// Each after the one before. Yields the last one's result.
template <class... Operands>
requires detail::SomeQueue<Operands...>
auto sequence(Operands&&... operands) {
    return detail::combine(detail::NodeKind::sequence, std::forward<Operands>(operands)...);
}

/// All at once. Yields the last one's result when all have finished.
template <class... Operands>
requires detail::SomeQueue<Operands...>
auto parallel(Operands&&... operands) {
    return detail::combine(detail::NodeKind::parallel, std::forward<Operands>(operands)...);
}

template <class T> Queue<T> sequence(const std::vector<Queue<T>>& queues) {
    return detail::combine_all(detail::NodeKind::sequence, queues);
}

template <class T> Queue<T> parallel(const std::vector<Queue<T>>& queues) {
    return detail::combine_all(detail::NodeKind::parallel, queues);
}

// These yield what a host function makes of all the results. It takes one argument for each queue,
// or a vector if the queues are given as one.

template <class Callable, class... Operands>
requires detail::SomeQueue<Operands...>
auto sequence_with(Callable callable, Operands&&... operands) {
    return detail::combine_with(detail::NodeKind::sequence, std::move(callable), std::forward<Operands>(operands)...);
}

template <class Callable, class... Operands>
requires detail::SomeQueue<Operands...>
auto parallel_with(Callable callable, Operands&&... operands) {
    return detail::combine_with(detail::NodeKind::parallel, std::move(callable), std::forward<Operands>(operands)...);
}

template <class Callable, class T> auto sequence_with(Callable callable, const std::vector<Queue<T>>& queues) {
    return detail::combine_all_with(detail::NodeKind::sequence, std::move(callable), queues);
}

template <class Callable, class T> auto parallel_with(Callable callable, const std::vector<Queue<T>>& queues) {
    return detail::combine_all_with(detail::NodeKind::parallel, std::move(callable), queues);
}

template <class First, class Second>
requires detail::SomeQueue<First, Second>
auto operator+(First&& first, Second&& second) {
    return sequence(std::forward<First>(first), std::forward<Second>(second));
}

template <class First, class Second>
requires detail::SomeQueue<First, Second>
auto operator*(First&& first, Second&& second) {
    return parallel(std::forward<First>(first), std::forward<Second>(second));
}

template <class T> Queue<T>& operator+=(Queue<T>& first, const std::type_identity_t<Queue<T>>& second) {
    return first = first + second;
}

template <class T> Queue<T>& operator*=(Queue<T>& first, const std::type_identity_t<Queue<T>>& second) {
    return first = first * second;
}

} // namespace cldoctor::queue
