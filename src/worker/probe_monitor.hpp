#pragma once

#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "protocol/channel.hpp"
#include "worker/seam.hpp"
#include "worker/transcript.hpp"

namespace cldoctor {

/// Watches one probe's calls and sends its result. A call that returns an error fails the probe,
/// unless a ErrorsAllowed is alive on that thread.
///
/// A failure never returns. Unwinding would release objects that commands still wait on, which is undefined, and
/// the context may be spoilt anyway. It ends the worker, unless it is harmless and there is a sequel.
class ProbeMonitor : public seam::Observer {
public:
    ProbeMonitor(const Job& job, Channel& channel, const ProbeInfo& probe);

    /// What this thread does after a harmless failure, with the probe's objects left as they are. It must not return.
    void set_sequel(std::function<void()> sequel) { sequel_ = std::move(sequel); }

    /// Ends the watch. The monitor must live on, since a callback may still be inside a call that it saw begin.
    void close();
    [[nodiscard]] bool is_closed() const { return closed_; }

    /// Seconds to wait for something that the specification gives no deadline, at this driver's pace.
    [[nodiscard]] double patience() const;
    /// For a probe that times the driver.
    void note_delay(double seconds);
    /// The job's, unless this worker has timed the driver itself.
    [[nodiscard]] const DriverDelays& pace() const { return pace_; }

    /// The monitor of the probe that is running.
    static ProbeMonitor& current();

    /// The call that failed expectations are blamed on from now on.
    void blame(std::string call);

    [[noreturn]] void fail(Fault fault, const std::string& expected, const std::string& actual,
                           const std::string& log = "");
    [[noreturn]] void fail_call(std::string_view call, cl_int status, const std::string& log = "");
    void conclude(Status status, const std::string& reason);
    [[noreturn]] void conclude_and_leave(Status status, const std::string& reason);

    /// Until this is called with nothing, any death or hang is put down to this call.
    void suspect(std::optional<Entry> call);

    /// Until the next call of this, a hang is put down to the command behind the event.
    void awaiting(cl_event event);

    /// Completes the user events that were made and not yet set.
    void open_gates();

    /// From now on the probe's calls and steps are also sent as lines of C.
    void transcribe(cl_platform_id platform, cl_device_id device);

    /// A ledger that the front can read after a crash.
    std::shared_ptr<Ledger> open_ledger();
    /// Has the result carry the start of the ledger even if the probe passes.
    void keep_sample_of_ledger() { sample_wanted_ = true; }
    void announce(const Graph& graph) { channel_.send({.graph = graph}); }

    [[nodiscard]] const Job& job() const { return job_; }

    void entering(Call& call) override;
    void returned(const Call& call) override;
    void noted(Entry step, std::span<const std::uint64_t> operands) override;

private:
    void allow_for_command();
    void send(Result result);
    [[noreturn]] void send_and_leave(Result result);

    const Job& job_;
    Channel& channel_;
    const ProbeInfo& probe_;
    DriverDelays pace_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::recursive_mutex mutex_;
    std::function<void()> sequel_;
    std::thread::id own_thread_ = std::this_thread::get_id();
    std::string blamed_;
    std::set<Entry> calls_;
    /// The latest objects and the calls that made them. It must not grow, or it would look like a leak.
    std::array<std::pair<std::uint64_t, Entry>, 1024> makers_{};
    std::size_t objects_made_ = 0;
    std::set<std::uint64_t> unset_gates_;
    std::shared_ptr<Ledger> ledger_;
    bool sample_wanted_ = false;
    std::atomic<bool> closed_{false};
    std::atomic<std::uint32_t> commands_{0};
    std::optional<double> delay_;
    std::optional<Transcript> transcript_;
};

/// While one is alive, this thread's calls may return errors.
class ErrorsAllowed {
public:
    ErrorsAllowed();
    ~ErrorsAllowed();
    ErrorsAllowed(const ErrorsAllowed&) = delete;
    ErrorsAllowed& operator=(const ErrorsAllowed&) = delete;

    /// The first error that a call returned, or CL_SUCCESS.
    [[nodiscard]] cl_int status() const { return status_; }

private:
    friend class ProbeMonitor;
    ErrorsAllowed* outer_;
    std::uint64_t number_;
    cl_int status_ = CL_SUCCESS;
};

} // namespace cldoctor
