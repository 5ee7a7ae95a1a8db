#pragma once

#include <list>
#include <shared_mutex>

#include "layer/guarded_copy.hpp"
#include "layer/launches.hpp"
#include "layer/waits.hpp"

namespace cldoctor::trace {

/// --bounds. Each kernel runs on guarded copies of its buffers, and is waited for, so that a fault or a changed guard
/// belongs to that launch. The program's own buffers stay what it made them, so no other call can tell.
class Bounds {
public:
    Bounds(Recorder& recorder, Objects& objects, Waits& waits, Launches& launches)
        : recorder_(recorder), objects_(objects), waits_(waits), launches_(launches) {}

    /// Makes any call that is not answered already.
    void pass_on(TracedCall& call);
    /// For a command that writes buffers without guard zones. `enqueue` makes it.
    void write(const TracedCall& call, const std::function<void()>& enqueue);
    /// Keeps other threads from writing to buffers. It is not had where waiting for it might deadlock.
    std::unique_lock<std::shared_timed_mutex> take_turn();
    /// Keeps callbacks from putting their commands between the caller's. Nothing may be waited for meanwhile.
    std::unique_lock<std::recursive_mutex> keep_together() { return std::unique_lock(enqueueing_); }

private:
    struct GuardedLaunch {
        explicit GuardedLaunch(const Call& call) : chain(call.handle<cl_command_queue>(), call.wait_list()) {}

        std::list<GuardedCopy> copies;
        CommandChain chain;
        SiteId site = 0;
        std::string kernel;
        std::string description;
    };

    static std::size_t bytes_in(const std::list<GuardedLaunch>& launches);

    void launch(TracedCall& call);
    void make_copies(const Call& call, const KernelState& kernel, GuardedLaunch& guarded);
    void enqueue_on_copies(TracedCall& call, GuardedLaunch& guarded, bool in_order);
    void await(TracedCall& call, const GuardedLaunch& guarded);
    void hand_out_last_event(const TracedCall& call, const GuardedLaunch& guarded);
    void ask_about_kernel_instead(TracedCall& call);
    void check_finished(TracedCall& call, bool leave_no_copies);
    void note_overruns(TracedCall& call, const GuardedLaunch& guarded);

    Recorder& recorder_;
    Objects& objects_;
    Waits& waits_;
    Launches& launches_;

    /// A launch has this to itself, since what another thread wrote to a buffer meanwhile would be lost.
    std::shared_timed_mutex turn_;
    /// Keeps a launch and its copies together in their queue, even against a callback, which cannot wait its turn.
    std::recursive_mutex enqueueing_;

    std::mutex mutex_;
    std::list<GuardedLaunch> kept_; ///< Those that have not been seen to end.
    SpareBuffers spares_;
    /// For a launch that was not waited for: the event that the program got, and the kernel's own. Both are retained.
    std::map<cl_event, cl_event> kernel_events_;
    std::vector<cl_event> released_events_;
    std::set<cl_mem> unguarded_;
};

} // namespace cldoctor::trace
