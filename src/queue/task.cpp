#include "launch.hpp"

namespace cldoctor::queue::detail {

Value run(const NodePtr& root, const Context* context, const Bindings& bindings) {
    return Launch(root, context, bindings).run();
}

Started start(const NodePtr& root, const Context* context, const Bindings& bindings) {
    auto launch = std::make_unique<Launch>(root, context, bindings);
    std::shared_ptr<Mailbox> mailbox = launch->mailbox();
    // The launch is gone, and all that it held, by the time that the task is ready.
    return {std::move(mailbox),
            std::async(std::launch::async,
                       [launch = std::move(launch)]() mutable { return std::exchange(launch, nullptr)->run(); }),
            root};
}

void cancel(Mailbox& mailbox) { mailbox.cancel(); }

} // namespace cldoctor::queue::detail
