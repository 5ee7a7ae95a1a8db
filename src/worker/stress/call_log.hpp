#pragma once

#include "protocol/composed/recorded_order.hpp"
#include "worker/probe_monitor.hpp"

namespace cldoctor::composed {

/// Watches the calls that the queue library makes for one launch. It writes down the order that they ask for, and
/// holds the driver to that. It keeps a reference to each event.
class CallLog : public seam::Observer {
public:
    /// There is one, which is never destroyed, since a driver may call back at any time.
    static CallLog& instance();

    /// `cells` gives the step that each buffer belongs to. This thread's own queries are not the library's.
    void open(std::map<cl_mem, Spot> cells);
    /// Gives the calls back to the probe's monitor.
    RecordedOrder close();

    void note_host_code(Spot spot);
    /// Grows as long as anything happens.
    std::size_t size();

    /// Fails the probe if the driver has finished, or said that it has finished, what an unset user event holds back.
    void expect_held();
    /// Fails the probe for a launch that has stalled, naming what the driver owes it, if anything.
    [[noreturn]] void fail_as_stalled(double seconds);

    void entering(Call& call) override;
    void returned(const Call& call) override;
    void noted(Entry step, std::span<const std::uint64_t> operands) override;

private:
    struct Event {
        cl_event handle = nullptr;
        Entry maker{};
        bool unset = false; ///< A user event.
        bool known = false;
        int callbacks_owed = 0;
    };

    struct Callback {
        cl_event event;
        void(CL_CALLBACK* function)(cl_event, cl_int, void*);
        void* data;
    };

    static void CL_CALLBACK relay(cl_event event, cl_int status, void* number);

    std::map<RecordedOrder::Id, Event> events();
    // These need the lock.
    void add_event(const Call& call, cl_event handle);
    Spot spot_of(const Call& call) const;
    void learn(const void* handle, Entry told_by);
    bool is_held(RecordedOrder::Id id) const;

    std::mutex mutex_;
    std::uint32_t own_thread_ = 0;
    std::map<cl_mem, Spot> cells_;
    RecordedOrder order_;
    std::map<RecordedOrder::Id, Event> events_;
    std::map<const void*, RecordedOrder::Id> ids_;
    std::map<cl_command_queue, RecordedOrder::Id> last_of_queue_;
    cl_mem kernel_output_ = nullptr;
    std::map<std::uintptr_t, Callback> callbacks_;
    std::uintptr_t callbacks_made_ = 0;
    std::optional<Entry> told_too_early_;
};

} // namespace cldoctor::composed
