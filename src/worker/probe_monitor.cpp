#include "worker/probe_monitor.hpp"

#include <cmath>

#include <fmt/core.h>

#include "opencl/errors.hpp"
#include "system/supervision.hpp"

namespace cldoctor {
namespace {

ProbeMonitor* current_monitor = nullptr;
std::atomic<std::uint32_t> scopes_made{0};
thread_local ErrorsAllowed* innermost_allowed = nullptr;

constexpr std::size_t longest_log = 4096;
constexpr std::size_t ledger_sample = 16;
constexpr int longest_probe_in_timeouts = 10;

} // namespace

ErrorsAllowed::ErrorsAllowed() : outer_(innermost_allowed), number_(++scopes_made) { innermost_allowed = this; }

ErrorsAllowed::~ErrorsAllowed() { innermost_allowed = outer_; }

ProbeMonitor::ProbeMonitor(const Job& job, Channel& channel, const ProbeInfo& probe)
    : job_(job), channel_(channel), probe_(probe),
      pace_(current_monitor != nullptr ? current_monitor->pace_ : job.pace), blamed_(probe.call) {
    channel_.send({.started = probe.id});
    current_monitor = this;
    seam::observe_with(this);
}

void ProbeMonitor::close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    seam::observe_with(nullptr);
    channel_.ledger_open = 0;
    channel_.extra_milliseconds = 0;
    ledger_.reset();
}

double ProbeMonitor::patience() const {
    const double scaled = job_.patience + 2 * pace_.callback + 2 * pace_.command * commands_;
    // Rounded, since it is shown.
    return std::round(10 *
                      std::max(job_.patience, std::min(scaled, job_.timeout + channel_.extra_milliseconds / 1e3))) /
           10;
}

void ProbeMonitor::note_delay(double seconds) {
    delay_ = seconds;
    (probe_.id == command_control ? pace_.command : pace_.callback) = seconds;
}

void ProbeMonitor::allow_for_command() {
    const double needed = pace_.command * ++commands_;
    channel_.extra_milliseconds =
        pace_.command < DriverDelays::slow / 10 ? 0 : static_cast<std::uint32_t>(2000 * needed);
    if (pace_.command >= DriverDelays::slow && needed > longest_probe_in_timeouts * job_.timeout) {
        conclude_and_leave(Status::skipped, fmt::format("at {:.1f} s a command it would take over {} times --timeout",
                                                        pace_.command, longest_probe_in_timeouts));
    }
}

ProbeMonitor& ProbeMonitor::current() { return *current_monitor; }

void ProbeMonitor::blame(std::string call) {
    const std::lock_guard lock(mutex_);
    blamed_ = std::move(call);
}

void ProbeMonitor::fail(Fault fault, const std::string& expected, const std::string& actual, const std::string& log) {
    std::unique_lock lock(mutex_);
    const Result result{.status = Status::fail,
                        .failure = Failure{fault, blamed_, expected, actual, log.substr(0, longest_log),
                                           read_record(seam::record()).before}};
    if (!sequel_ || !is_harmless_failure(probe_, result) || std::this_thread::get_id() != own_thread_ ||
        innermost_allowed != nullptr) {
        send_and_leave(result);
    }
    send(result);
    close();
    lock.unlock();
    channel_.unset_gates = 0;
    channel_.awaited = 0;
    channel_.suspected = 0;
    open_gates();
    sequel_();
    std::abort();
}

void ProbeMonitor::fail_call(std::string_view call, cl_int status, const std::string& log) {
    const std::lock_guard lock(mutex_);
    blamed_ = call;
    fail(is_lack_of_resources(status) ? Fault::out_of_resources : Fault::refused, "CL_SUCCESS", error_name(status),
         log);
}

void ProbeMonitor::conclude(Status status, const std::string& reason) { send({.status = status, .reason = reason}); }

void ProbeMonitor::send(Result result) {
    const std::lock_guard lock(mutex_);
    if (transcript_) {
        transcript_->concluded(result.failed());
    }
    result.probe = probe_.id;
    result.delay_seconds = delay_;
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    Message message{.result = std::move(result)};
    for (const Entry call : calls_) {
        message.calls.emplace_back(info_of(call).name);
    }
    if (ledger_) {
        const std::vector<History> histories = ledger_->histories();
        const auto sample = std::span(histories).first(std::min(histories.size(), sample_wanted_ ? ledger_sample : 0));
        message.result->events.assign(sample.begin(), sample.end());
        message.ledger = job_.log_ledger ? histories : std::vector<History>{};
    }
    channel_.send(message);
}

std::shared_ptr<Ledger> ProbeMonitor::open_ledger() {
    ledger_ = std::make_shared<Ledger>(channel_.ledger);
    channel_.ledger_open = 1;
    return ledger_;
}

void ProbeMonitor::send_and_leave(Result result) {
    send(std::move(result));
    channel_.enter(Stage::exiting);
    system::exit_at_once(0);
}

void ProbeMonitor::awaiting(cl_event event) {
    const std::lock_guard lock(mutex_);
    channel_.awaited = 0;
    for (std::size_t back = 1; event != nullptr && back <= std::min(objects_made_, makers_.size()); ++back) {
        if (const auto [object, call] = makers_[(objects_made_ - back) % makers_.size()]; object == word_of(event)) {
            channel_.awaited = static_cast<std::uint32_t>(call) + 1;
            break;
        }
    }
}

void ProbeMonitor::suspect(std::optional<Entry> call) {
    channel_.awaited = call ? static_cast<std::uint32_t>(*call) + 1 : 0;
    channel_.suspected = call ? 1 : 0;
}

void ProbeMonitor::conclude_and_leave(Status status, const std::string& reason) {
    send_and_leave({.status = status, .reason = reason});
}

void ProbeMonitor::open_gates() {
    std::unique_lock lock(mutex_);
    const std::set<std::uint64_t> gates = unset_gates_;
    lock.unlock();
    for (const std::uint64_t gate : gates) {
        clSetUserEventStatus(from_word<cl_event>(gate), CL_COMPLETE);
    }
}

void ProbeMonitor::transcribe(cl_platform_id platform, cl_device_id device) {
    transcript_.emplace(channel_, word_of(platform), word_of(device));
}

void ProbeMonitor::noted(Entry step, std::span<const std::uint64_t> operands) {
    if (transcript_) {
        const std::lock_guard lock(mutex_);
        transcript_->noted(step, operands);
    }
}

void ProbeMonitor::entering(Call& call) {
    const std::lock_guard lock(mutex_);
    if (closed_) {
        return;
    }
    if (call.info.enqueues()) {
        allow_for_command();
    }
    for (const AvoidedCall& ban : job_.avoided_calls) {
        if (ban.call == call.info.name && (!ban.only_gated || !unset_gates_.empty())) {
            send_and_leave(
                {.status = Status::skipped, .reason = fmt::format("{} is known to hang ({})", ban.call, ban.shown_by)});
        }
    }
    calls_.insert(call.entry);
    if (transcript_) {
        transcript_->entering(call, innermost_allowed != nullptr ? innermost_allowed->number_ : 0);
    }
    if (const auto set = call.as<api::clSetUserEventStatus>(); set && set->execution_status <= CL_COMPLETE) {
        unset_gates_.erase(word_of(set->event));
        channel_.unset_gates = static_cast<std::uint32_t>(unset_gates_.size());
    }
}

void ProbeMonitor::returned(const Call& call) {
    const std::lock_guard lock(mutex_);
    if (closed_) {
        return;
    }
    if (transcript_) {
        transcript_->returned(call);
    }
    if (call.status != CL_SUCCESS) {
        if (innermost_allowed == nullptr) {
            fail_call(call.info.name, call.status);
        }
        if (innermost_allowed->status_ == CL_SUCCESS) {
            innermost_allowed->status_ = call.status;
        }
        return;
    }
    const std::uint64_t made = word_of(call.made());
    if (made == 0 && call.info.makes != ObjectType::none && innermost_allowed == nullptr) {
        blamed_ = call.info.name;
        sequel_ = nullptr;
        fail(Fault::wrong_result, fmt::format("a new {}", object_name(call.info.makes)), "NULL, along with CL_SUCCESS");
    }
    if (made != 0) {
        makers_[objects_made_++ % makers_.size()] = {made, call.entry};
    }
    if (made != 0 && call.entry == Entry::clCreateUserEvent) {
        unset_gates_.insert(made);
        channel_.unset_gates = static_cast<std::uint32_t>(unset_gates_.size());
    }
}

} // namespace cldoctor
