#pragma once

// Queue<T>, and the sources that every composition starts from.

#include <typeinfo>

#include "cldoctor/queue/task.hpp"

namespace cldoctor::queue {

template <class T = void> class Queue;

namespace detail {

template <class T> Queue<T> queue_base(const Queue<T>&);

template <class Operand>
concept IsQueue = requires(const std::remove_cvref_t<Operand>& operand) {
    queue_base(operand);
};

/// The commands that can be chained on a queue that yields a T. Buffers and kernels have some.
template <class T> class Chain {};

} // namespace detail

/// An immutable description of work that yields a T. It can be run any number of times, from any
/// threads at once; a copy is a clone.
template <class T> class Queue : public detail::Chain<T> {
public:
    using Result = T;

    explicit Queue(detail::NodePtr node) : node_(std::move(node)) {}

    /// A Queue<> that does nothing.
    Queue() requires std::is_void_v<T> : node_(detail::make_node({.name = "nothing"})) {}

    /// A constant.
    template <class Source>
    requires(!std::is_void_v<T> && !detail::IsQueue<Source> && !std::is_same_v<Source, detail::NodePtr> &&
             std::is_convertible_v<Source, T>) Queue(Source value)
        : node_(detail::make_node({.value = detail::value_of(static_cast<T>(std::move(value)))})) {}

    /// Any queue can stand where its result is not wanted.
    template <class Other>
    requires(std::is_void_v<T> && !std::is_void_v<Other>) Queue(const Queue<Other>& other) : node_(other.node()) {}

    /// The value of a constant; null for any other queue.
    [[nodiscard]] const T* constant() const {
        return node_->kind == detail::NodeKind::constant ? static_cast<const T*>(node_->value.get()) : nullptr;
    }

    // Running throws Failure with every error. An unbound parameter, a missing device or a queue that
    // is too large throws Error before anything is begun.
    T run(const Bindings& bindings = {}) const { return unwrap(detail::run(node_, nullptr, bindings)); }
    T run(const Context& context, const Bindings& bindings = {}) const {
        return unwrap(detail::run(node_, &context, bindings));
    }
    Task<T> start(const Bindings& bindings = {}) const { return Task<T>(detail::start(node_, nullptr, bindings)); }
    Task<T> start(const Context& context, const Bindings& bindings = {}) const {
        return Task<T>(detail::start(node_, &context, bindings));
    }

    /// Yields what a host function makes of the result.
    template <class Callable> [[nodiscard]] auto convert(Callable callable) const {
        if constexpr (std::is_void_v<T>) {
            return through<detail::ResultOf<Callable>>("convert", detail::typed<>(std::move(callable)));
        } else {
            return through<detail::ResultOf<Callable, T>>("convert", detail::typed<T>(std::move(callable)));
        }
    }

    /// Shows the result to a host procedure, which may also take no argument, and yields it unchanged.
    template <class Callable> [[nodiscard]] Queue observe(Callable callable) const {
        return through<T>("observe", [callable = std::move(callable)](detail::Values values) {
            if constexpr (std::is_invocable_v<const Callable&>) {
                callable();
            } else {
                callable(detail::as<T>(values[0]));
            }
            return values[0];
        });
    }

    [[nodiscard]] Queue<> discard() const { return Queue<>(node_); }

    /// Runs another queue next, and still yields this one's result, so that a chain can go on.
    [[nodiscard]] Queue then(const Queue<>& other) const {
        return wrap({.kind = detail::NodeKind::aside, .children = {node_, other.node()}});
    }

    /// However often the returned queue appears in a launch, it runs once, when a use is first reached.
    [[nodiscard]] Queue share() const { return wrap({.kind = detail::NodeKind::shared, .children = {node_}}); }

    /// Yields the last result, so only a Queue<> can be repeated no times.
    [[nodiscard]] Queue repeat(std::size_t times) const {
        if (times == 0 && !std::is_void_v<T>) {
            throw Error("a queue that is repeated 0 times has no result; discard() it first");
        }
        return wrap({.kind = detail::NodeKind::repeat, .children = {node_}, .times = times});
    }

    /// If this queue fails, a host function is given the Failure and yields a result instead, or throws.
    /// It does not see errors of what came before this queue, nor cancellation.
    template <class Handler> [[nodiscard]] Queue recover(Handler handler) const {
        const auto handle = [handler = std::move(handler)](const Failure& failure) {
            return static_cast<T>(handler(failure));
        };
        return wrap(
            {.kind = detail::NodeKind::recover, .children = {node_}, .function = detail::typed<Failure>(handle)});
    }

    /// Runs the clean-up after this queue, even if that fails or is cancelled, provided it was reached.
    [[nodiscard]] Queue finally(const Queue<>& clean_up) const {
        return wrap({.kind = detail::NodeKind::finally, .children = {node_, clean_up.node()}});
    }

    /// The same queue, under this name in expression() and the ledger.
    [[nodiscard]] Queue named(const std::string& name) const {
        return wrap({.kind = detail::NodeKind::sequence, .name = name, .children = {node_}});
    }

    /// Such as "write + tick * log".
    [[nodiscard]] std::string expression() const { return detail::describe(*node_); }

    [[nodiscard]] const detail::NodePtr& node() const { return node_; }

private:
    static Queue wrap(detail::NodeParts parts) { return Queue(detail::make_node(std::move(parts))); }

    template <class Yield> Queue<Yield> through(const char* name, detail::Function function) const {
        return Queue<Yield>(detail::make_node(
            {.kind = detail::NodeKind::sequence, .name = name, .children = {node_}, .function = std::move(function)}));
    }

    static T unwrap([[maybe_unused]] const detail::Value& value) {
        if constexpr (!std::is_void_v<T>) {
            return detail::as<T>(value);
        }
    }

    detail::NodePtr node_;
};

template <class T> Queue<T> constant(T value) {
    return Queue<T>(detail::make_node({.value = detail::value_of(std::move(value))}));
}

/// A host function, or a procedure if it returns nothing. Launches may call it at the same time.
template <class Callable> auto host(Callable callable) {
    return Queue<detail::ResultOf<Callable>>(detail::make_node(
        {.kind = detail::NodeKind::sequence, .name = "host", .function = detail::typed<>(std::move(callable))}));
}

/// A command that this library lacks. The function enqueues it, without blocking, through the slot.
inline Queue<> command(std::string name, std::function<void(const Slot&)> enqueue) {
    return Queue<>(detail::make_node({.kind = detail::NodeKind::command,
                                      .name = std::move(name),
                                      .children = {Queue<>().node()},
                                      .issue = [enqueue = std::move(enqueue)](Slot& slot, detail::Values) {
                                          enqueue(slot);
                                          return detail::Value();
                                      }}));
}

/// A value that is given at each launch.
template <class T> class Parameter : public Queue<T> {
public:
    explicit Parameter(std::string name)
        : Queue<T>(detail::make_node({.kind = detail::NodeKind::parameter, .name = std::move(name)})) {}

    Parameter(std::string name, T unless_bound)
        : Queue<T>(detail::make_node({.kind = detail::NodeKind::parameter,
                                      .name = std::move(name),
                                      .value = detail::value_of(std::move(unless_bound))})) {}

    [[nodiscard]] Binding bind(T value) const { return {this->node(), detail::value_of(std::move(value))}; }
};

/// A queue of any type, which remembers which.
class AnyQueue {
public:
    template <class T> AnyQueue(const Queue<T>& queue) : node_(queue.node()), type_(&typeid(T)) {}

    template <class T> [[nodiscard]] bool yields() const { return *type_ == typeid(T); }

    /// Throws Error unless the queue yields exactly this type.
    template <class T> [[nodiscard]] Queue<T> cast() const {
        if (!yields<T>()) {
            throw Error("the queue " + detail::describe(*node_) + " yields the type " + type_->name() + ", not " +
                        typeid(T).name());
        }
        return Queue<T>(node_);
    }

    [[nodiscard]] Queue<> discard() const { return Queue<>(node_); }

private:
    detail::NodePtr node_;
    const std::type_info* type_;
};

namespace detail {

/// A queue as it is, and anything else as a constant.
template <class Operand> auto as_queue(Operand&& operand) {
    if constexpr (IsQueue<Operand>) {
        return decltype(queue_base(operand))(operand);
    } else {
        return constant<std::decay_t<Operand>>(std::forward<Operand>(operand));
    }
}

template <class Operand> using YieldOf = typename decltype(as_queue(std::declval<Operand>()))::Result;

} // namespace detail

/// An argument of a command: a T, what makes one, or a queue that yields either.
template <class T> class Argument {
public:
    Argument() : node_(constant(T{}).node()) {}

    template <class... Parts>
    requires(sizeof...(Parts) > 0 && (!detail::IsQueue<Parts> && ...) && std::is_constructible_v<T, Parts...>)
        Argument(Parts&&... parts) // NOLINT(bugprone-forwarding-reference-overload): no T is made from an Argument
        : node_(constant(T(std::forward<Parts>(parts)...)).node()) {}

    template <class Source>
    requires std::is_constructible_v<T, const Source&> Argument(const Queue<Source>& queue) : node_(queue.node()) {
        if constexpr (!std::is_same_v<Source, T>) {
            node_ =
                detail::make_node({.kind = detail::NodeKind::adapt,
                                   .children = {node_},
                                   .function = detail::typed<Source>([](const Source& value) { return T(value); })});
        }
    }

    [[nodiscard]] const detail::NodePtr& node() const { return node_; }

private:
    detail::NodePtr node_;
};

} // namespace cldoctor::queue
