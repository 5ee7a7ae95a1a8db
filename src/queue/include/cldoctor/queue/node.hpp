#pragma once

// The untyped tree under every queue. Nothing in `detail` is part of the public interface.

#include <functional>
#include <span>

#include "cldoctor/queue/context.hpp"

namespace cldoctor::queue {

namespace detail {
using Value = std::shared_ptr<const void>;
}

/// Where a command is to be enqueued: the first and the last arguments of a clEnqueue call.
struct Slot {
    const Context& context;
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event* wait_list;
    cl_event* event;
    detail::Value keep{};       ///< Kept alive until the command has finished.
    std::string_view subject{}; ///< What the ledger calls the command, if not by its name.
};

namespace detail {

struct Node;
struct SignalState;
using NodePtr = std::shared_ptr<const Node>;
using Values = std::span<const Value>;

/// Host code, given the results of a node's children.
using Function = std::function<Value(Values)>;
/// Enqueues one command or none. A null result stands for the first child's.
using Issue = std::function<Value(Slot&, Values)>;

enum class NodeKind : std::uint8_t {
    constant,
    parameter, ///< `value` is its default, if it has one.
    sequence,  ///< Yields what `function` makes of the children's results, or else the last.
    parallel,  ///< Likewise.
    aside,     ///< Two children in sequence; yields the first.
    adapt,     ///< The library's own `function` on one child, which needs no host thread.
    command,   ///< The first child is the buffer or kernel, and the others are arguments.
    shared,
    repeat,
    recover, ///< `function` is given the Failure.
    finally,
    send,
    wait_all,
    wait_any,
};

struct NodeParts {
    NodeKind kind = NodeKind::constant;
    std::string name{};
    std::vector<NodePtr> children{};
    Value value{};
    Function function{};
    Issue issue{};
    std::size_t times = 1;
    std::vector<std::shared_ptr<SignalState>> signals{};
};

struct Node : NodeParts {
    explicit Node(NodeParts parts);
    /// Takes no stack for the depth of the tree.
    ~Node();
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;

    std::uint64_t size = 1; ///< With repeats written out, and a shared queue counted as one node.
    bool uses_device = false;
    /// For a command, the value of each child that is a constant, which spares a launch the visit to it.
    std::vector<const void*> constants;
};

NodePtr make_node(NodeParts parts);

/// The tree as an expression, cut short if it is long.
std::string describe(const Node& node);

template <class T> Value value_of(T&& value) { return std::make_shared<std::decay_t<T>>(std::forward<T>(value)); }

template <class T> const T& as(const Value& value) { return *static_cast<const T*>(value.get()); }

/// The result of a call as a Value, which is null for `void`.
template <class Callable, class... Arguments> Value call(const Callable& callable, const Arguments&... arguments) {
    if constexpr (std::is_void_v<std::invoke_result_t<const Callable&, const Arguments&...>>) {
        std::invoke(callable, arguments...);
        return nullptr;
    } else {
        return value_of(std::invoke(callable, arguments...));
    }
}

/// A Function that passes the values on as these types.
template <class... Types, class Callable> Function typed(Callable callable) {
    return [callable = std::move(callable)]([[maybe_unused]] Values values) {
        return [&]<std::size_t... index>(std::index_sequence<index...>) {
            return call(callable, as<Types>(values[index])...);
        }
        (std::index_sequence_for<Types...>{});
    };
}

template <class Callable, class... Types>
using ResultOf = std::decay_t<std::invoke_result_t<const Callable&, const Types&...>>;

} // namespace detail
} // namespace cldoctor::queue
