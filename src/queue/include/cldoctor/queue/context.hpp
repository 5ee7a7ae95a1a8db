#pragma once

// A program may configure OpenCL-CLHPP as it likes before it includes this.
#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 300
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif

#include <memory>

#include <CL/opencl.hpp>

#include "cldoctor/ledger.hpp"
#include "cldoctor/queue/errors.hpp"

namespace cldoctor::queue {

namespace detail {
class ContextState;
}

/// How parallel branches become one event again.
enum class Join {
    marker,    ///< A marker with a wait list. Needs OpenCL 1.2, and uses no callback.
    callbacks, ///< Callbacks that count down to a user event. Uses no marker.
};

/// A device of OpenCL 1.1 or later, and how to run queues on it. Copies share the OpenCL context.
class Context {
public:
    explicit Context(const cl::Device& device);
    Context(const cl::Context& context, const cl::Device& device);

    /// Unless one was set: the first GPU, else the first device. Throws Error if there is none.
    static Context get_default();
    static void set_default(const Context& context);

    [[nodiscard]] Context with_join(Join join) const;
    /// Null switches the ledger off.
    [[nodiscard]] Context with_ledger(std::shared_ptr<Ledger> ledger) const;

    [[nodiscard]] const cl::Context& native() const;
    [[nodiscard]] const cl::Device& device() const;
    [[nodiscard]] Join join() const { return join_; }
    [[nodiscard]] const std::shared_ptr<Ledger>& ledger() const { return ledger_; }
    [[nodiscard]] detail::ContextState& state() const { return *state_; }

private:
    std::shared_ptr<detail::ContextState> state_;
    Join join_;
    std::shared_ptr<Ledger> ledger_;
};

} // namespace cldoctor::queue
