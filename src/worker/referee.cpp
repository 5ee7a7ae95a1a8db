#include "worker/referee.hpp"

#include <fmt/format.h>

#include "cl/errors.hpp"
#include "system/supervision.hpp"

namespace cldoctor {
namespace {

Referee* current_referee = nullptr;
std::atomic<std::uint32_t> tolerances_made{0};
thread_local Tolerance* current_tolerance = nullptr;

constexpr std::size_t longest_log = 4096;
constexpr std::size_t ledger_sample = 16;

} // namespace

Tolerance::Tolerance() : outer_(current_tolerance), number_(++tolerances_made) { current_tolerance = this; }

Tolerance::~Tolerance() { current_tolerance = outer_; }

Referee::Referee(const Job& job, Channel& channel, const ProbeInfo& probe)
    : job_(job), channel_(channel), probe_(probe), blamed_(probe.call) {
    channel_.send({.started = probe.id});
    current_referee = this;
    seam::observe_with(this);
}

Referee::~Referee() {
    seam::observe_with(nullptr);
    channel_.ledger_open = 0;
    current_referee = nullptr;
}

Referee& Referee::current() { return *current_referee; }

void Referee::blame(std::string call) {
    const std::lock_guard lock(mutex_);
    blamed_ = std::move(call);
}

void Referee::fail(Fault fault, const std::string& expected, const std::string& actual, const std::string& log) {
    const std::lock_guard lock(mutex_);
    send_and_leave({.status = Status::fail,
                    .failure = Failure{fault, blamed_, expected, actual, log.substr(0, longest_log),
                                       read_record(seam::record()).before}});
}

void Referee::fail_call(std::string_view call, cl_int status, const std::string& log) {
    const bool resources = status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY ||
                           status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_DEVICE_NOT_AVAILABLE;
    const std::lock_guard lock(mutex_);
    blamed_ = call;
    fail(resources ? Fault::out_of_resources : Fault::refused, "CL_SUCCESS", error_name(status), log);
}

void Referee::conclude(Status status, const std::string& reason) { send({.status = status, .reason = reason}); }

void Referee::send(Result result) {
    const std::lock_guard lock(mutex_);
    if (transcript_) {
        transcript_->concluded(result.failed());
    }
    result.probe = probe_.id;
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

std::shared_ptr<Ledger> Referee::open_ledger() {
    ledger_ = std::make_shared<Ledger>(channel_.ledger);
    channel_.ledger_open = 1;
    return ledger_;
}

void Referee::send_and_leave(Result result) {
    send(std::move(result));
    channel_.enter(Stage::exiting);
    system::exit_at_once(0);
}

void Referee::awaiting(cl_event event) {
    const std::lock_guard lock(mutex_);
    channel_.awaited = 0;
    for (std::size_t back = 1; event != nullptr && back <= std::min(objects_made_, makers_.size()); ++back) {
        if (const auto [object, call] = makers_[(objects_made_ - back) % makers_.size()];
            object == seam::word_of(event)) {
            channel_.awaited = static_cast<std::uint32_t>(call) + 1;
            break;
        }
    }
}

void Referee::suspect(std::optional<Entry> call) {
    channel_.awaited = call ? static_cast<std::uint32_t>(*call) + 1 : 0;
    channel_.suspected = call ? 1 : 0;
}

void Referee::conclude_and_leave(Status status, const std::string& reason) {
    send_and_leave({.status = status, .reason = reason});
}

std::vector<cl_event> Referee::unset_gates() {
    const std::lock_guard lock(mutex_);
    std::vector<cl_event> gates;
    gates.reserve(unset_gates_.size());
    for (const std::uint64_t gate : unset_gates_) {
        gates.push_back(reinterpret_cast<cl_event>(static_cast<std::uintptr_t>(gate)));
    }
    return gates;
}

void Referee::transcribe(cl_platform_id platform, cl_device_id device) {
    transcript_.emplace(channel_, seam::word_of(platform), seam::word_of(device));
}

void Referee::noted(Entry step, std::span<const std::uint64_t> operands) {
    if (transcript_) {
        const std::lock_guard lock(mutex_);
        transcript_->noted(step, operands);
    }
}

void Referee::entering(Entry entry, std::span<const std::uint64_t> arguments) {
    const std::lock_guard lock(mutex_);
    for (const Ban& ban : job_.bans) {
        if (ban.call == info_of(entry).name && (!ban.only_gated || !unset_gates_.empty())) {
            send_and_leave(
                {.status = Status::skipped, .reason = fmt::format("{} is known to hang ({})", ban.call, ban.shown_by)});
        }
    }
    calls_.insert(entry);
    if (transcript_) {
        transcript_->entering(entry, arguments, current_tolerance != nullptr ? current_tolerance->number_ : 0);
    }
    if (entry == Entry::clSetUserEventStatus && static_cast<cl_int>(arguments[1]) <= CL_COMPLETE) {
        unset_gates_.erase(arguments[0]);
        channel_.unset_gates = static_cast<std::uint32_t>(unset_gates_.size());
    }
}

void Referee::returned(Entry entry, cl_int status, std::uint64_t made, std::uint64_t result) {
    const EntryInfo& info = info_of(entry);
    if (transcript_) {
        const std::lock_guard lock(mutex_);
        transcript_->returned(status, result);
    }
    if (status != CL_SUCCESS && current_tolerance == nullptr) {
        fail_call(info.name, status);
    }
    if (status != CL_SUCCESS) {
        current_tolerance->status_ = current_tolerance->status_ == CL_SUCCESS ? status : current_tolerance->status_;
        return;
    }
    const std::lock_guard lock(mutex_);
    if (made == 0 && !info.makes.empty() && current_tolerance == nullptr) {
        blamed_ = info.name;
        fail(Fault::wrong_result, fmt::format("a new {}", info.makes), "NULL, along with CL_SUCCESS");
    }
    if (made != 0) {
        makers_[objects_made_++ % makers_.size()] = {made, entry};
    }
    if (made != 0 && entry == Entry::clCreateUserEvent) {
        unset_gates_.insert(made);
        channel_.unset_gates = static_cast<std::uint32_t>(unset_gates_.size());
    }
}

} // namespace cldoctor
