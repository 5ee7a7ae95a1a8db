#pragma once

#include "cldoctor/queue/queue.hpp"
#include "cldoctor/queue/shapes.hpp"

namespace cldoctor::queue {

template <class T> class Buffer;

/// Device memory of any element type. Copies are the same buffer, which is freed with the last.
class UntypedBuffer {
public:
    UntypedBuffer(Extent shape, std::size_t element_size);

    [[nodiscard]] const Extent& shape() const;
    [[nodiscard]] std::size_t size() const { return shape().count(); }
    [[nodiscard]] std::size_t element_size() const;

    /// Otherwise its first use does this. Throws Error if it is allocated in another context.
    void allocate(const Context& context = Context::get_default()) const { (void)native(context); }
    /// Frees the memory once commands have finished with it. The next use allocates anew, in any context.
    void release() const;
    [[nodiscard]] bool is_allocated() const;

    [[nodiscard]] std::shared_ptr<const cl::Buffer> native(const Context& context) const;
    /// For the direct methods: where it is allocated, else the default.
    [[nodiscard]] Context home() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

namespace detail {

// Offsets and extents count elements. Each throws Error for what does not lie inside the buffer.
void write(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, const void* source);
void read(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, void* target);
void fill(Slot& slot, const UntypedBuffer& buffer, Index at, Extent extent, const void* value);
void copy(Slot& slot, const UntypedBuffer& source, const UntypedBuffer& target, Index from, Index to, Extent extent);

/// The extent, checked against the buffer. If it has no dimensions, all from `at` on, as a run or as a box.
Extent extent_within(const UntypedBuffer& buffer, Index at, Extent extent, bool as_box);

template <class T> class Chain<Buffer<T>> {
public:
    /// The source is a T, a vector, an Array, a span or a View, or a queue that yields one. The first
    /// three are copied into the queue.
    template <class Source>
    [[nodiscard]] Queue<Buffer<T>> write(Source&& source, const Argument<Index>& at = {}) const {
        using Given = YieldOf<Source>;
        if constexpr (std::is_convertible_v<Given, T> && !std::is_same_v<Given, T>) {
            return write(Queue<T>(Argument<T>(std::forward<Source>(source)).node()), at);
        } else {
            return add<Buffer<T>>("write", {as_queue(std::forward<Source>(source)).node(), at.node()},
                                  [](Slot& slot, Values values) {
                                      const View<const T> view = view_of(as<Given>(values[1]));
                                      slot.keep = values[1];
                                      detail::write(slot, buffer(values), as<Index>(values[2]), view.shape, view.data);
                                      return Value();
                                  });
        }
    }

    /// Into the caller's own T, vector, Array, span or View.
    [[nodiscard]] Queue<Buffer<T>> read(const Argument<View<T>>& target, const Argument<Index>& at = {}) const {
        return add<Buffer<T>>("read", {target.node(), at.node()}, [](Slot& slot, Values values) {
            const auto& view = as<View<T>>(values[1]);
            detail::read(slot, buffer(values), as<Index>(values[2]), view.shape, view.data);
            return Value();
        });
    }

    [[nodiscard]] Queue<Buffer<T>> fill(const Argument<T>& value, const Argument<Index>& at = {},
                                        const Argument<Extent>& extent = {}) const {
        return add<Buffer<T>>("fill", {value.node(), at.node(), extent.node()}, [](Slot& slot, Values values) {
            detail::fill(slot, buffer(values), as<Index>(values[2]), as<Extent>(values[3]), values[1].get());
            return Value();
        });
    }

    [[nodiscard]] Queue<Buffer<T>> copy_to(const Argument<Buffer<T>>& target, const Argument<Index>& from = {},
                                           const Argument<Index>& to = {}, const Argument<Extent>& extent = {}) const {
        return add<Buffer<T>>("copy", {target.node(), from.node(), to.node(), extent.node()},
                              [](Slot& slot, Values values) {
                                  detail::copy(slot, buffer(values), as<Buffer<T>>(values[1]), as<Index>(values[2]),
                                               as<Index>(values[3]), as<Extent>(values[4]));
                                  return Value();
                              });
    }

    [[nodiscard]] Queue<T> get_value(const Argument<Index>& at = {}) const {
        return add<T>("get", {at.node()}, [](Slot& slot, Values values) {
            const auto result = std::make_shared<T>();
            detail::read(slot, buffer(values), as<Index>(values[1]), 1, result.get());
            return slot.keep = result;
        });
    }

    [[nodiscard]] Queue<std::vector<T>> get(const Argument<Index>& at = {}, const Argument<Extent>& extent = {}) const {
        return get_as<std::vector<T>>(at, extent);
    }

    [[nodiscard]] Queue<Array<T>> get_array(const Argument<Index>& at = {}, const Argument<Extent>& extent = {}) const {
        return get_as<Array<T>>(at, extent);
    }

private:
    static const Buffer<T>& buffer(Values values) { return as<Buffer<T>>(values[0]); }

    template <class Given> static View<const T> view_of(const Given& given) {
        if constexpr (std::is_same_v<Given, View<T>>) {
            return {given.data, given.shape};
        } else {
            return View<const T>(given);
        }
    }

    template <class Container>
    Queue<Container> get_as(const Argument<Index>& at, const Argument<Extent>& extent) const {
        return add<Container>("get", {at.node(), extent.node()}, [](Slot& slot, Values values) {
            constexpr bool as_box = std::is_same_v<Container, Array<T>>;
            const Extent shape = extent_within(buffer(values), as<Index>(values[1]), as<Extent>(values[2]), as_box);
            const auto result =
                std::make_shared<Container>(std::get < as_box ? 0 : 1 > (std::pair(shape, shape.count())));
            detail::read(slot, buffer(values), as<Index>(values[1]), shape, result->data());
            return slot.keep = result;
        });
    }

    template <class Yield> Queue<Yield> add(const char* name, std::vector<NodePtr> arguments, Issue issue) const {
        arguments.insert(arguments.begin(), static_cast<const Queue<Buffer<T>>&>(*this).node());
        return Queue<Yield>(make_node(
            {.kind = NodeKind::command, .name = name, .children = std::move(arguments), .issue = std::move(issue)}));
    }
};

} // namespace detail

/// An array of T on a device, in one to three dimensions. Its contents start undefined.
template <class T> class Buffer : public UntypedBuffer {
    static_assert(std::is_trivially_copyable_v<T>, "a buffer's elements are copied as bytes");

public:
    explicit Buffer(Extent shape) : UntypedBuffer(shape, sizeof(T)) {}

    /// The start of a chain of commands.
    [[nodiscard]] Queue<Buffer> queue() const { return constant(*this); }

    // Each command, run at once.
    template <class Source> void write(Source&& source, const Argument<Index>& at = {}) const {
        queue().write(std::forward<Source>(source), at).run(home());
    }
    void read(const Argument<View<T>>& target, const Argument<Index>& at = {}) const {
        queue().read(target, at).run(home());
    }
    void fill(const Argument<T>& value, const Argument<Index>& at = {}, const Argument<Extent>& extent = {}) const {
        queue().fill(value, at, extent).run(home());
    }
    void copy_to(const Argument<Buffer>& target, const Argument<Index>& from = {}, const Argument<Index>& to = {},
                 const Argument<Extent>& extent = {}) const {
        queue().copy_to(target, from, to, extent).run(home());
    }
    [[nodiscard]] T get_value(const Argument<Index>& at = {}) const { return queue().get_value(at).run(home()); }
    [[nodiscard]] std::vector<T> get(const Argument<Index>& at = {}, const Argument<Extent>& extent = {}) const {
        return queue().get(at, extent).run(home());
    }
    [[nodiscard]] Array<T> get_array(const Argument<Index>& at = {}, const Argument<Extent>& extent = {}) const {
        return queue().get_array(at, extent).run(home());
    }
};

} // namespace cldoctor::queue
