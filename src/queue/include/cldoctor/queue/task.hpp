#pragma once

#include <chrono>
#include <future>

#include "cldoctor/queue/node.hpp"

namespace cldoctor::queue {

/// A parameter's value for one launch.
struct Binding {
    detail::NodePtr parameter;
    detail::Value value;
};

using Bindings = std::vector<Binding>;

namespace detail {

class Mailbox;

/// With no context the default one is used, and only if there is work for a device.
Value run(const NodePtr& root, const Context* context, const Bindings& bindings);

struct Started {
    std::shared_ptr<Mailbox> mailbox;
    std::shared_future<Value> outcome;
    NodePtr root; ///< The result may be one of its constants.
};

Started start(const NodePtr& root, const Context* context, const Bindings& bindings);
void cancel(Mailbox& mailbox);

} // namespace detail

/// A launch that is under way. Dropping the last copy waits for it.
template <class T = void> class [[nodiscard]] Task {
public:
    explicit Task(detail::Started started) : started_(std::move(started)) {}

    /// Returns when all of its work has ended, well or badly.
    void wait() const { started_.outcome.wait(); }

    /// Whether it ended within this time.
    template <class Count, class Period> [[nodiscard]] bool wait_for(std::chrono::duration<Count, Period> time) const {
        return started_.outcome.wait_for(time) == std::future_status::ready;
    }

    /// Waits, and throws Failure if there were errors.
    T result() const { // NOLINT(modernize-use-nodiscard): it is also called for what it throws
        [[maybe_unused]] const detail::Value& value = started_.outcome.get();
        if constexpr (!std::is_void_v<T>) {
            return detail::as<T>(value);
        }
    }

    /// Nothing more is begun, except what `finally` names. Enqueued commands and running host code end as usual.
    void cancel() const { detail::cancel(*started_.mailbox); }

private:
    detail::Started started_;
};

} // namespace cldoctor::queue
