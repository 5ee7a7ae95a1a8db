#include "event_references.hpp"

namespace cldoctor::queue::detail {

EventReferences::EventReferences(Ledger* ledger, const Node& root) : ledger_(ledger) {
    if (ledger_ != nullptr) {
        within_ = ledger_->text(describe(root));
        kinds_ = {ledger_->text("event"), ledger_->text("user event")};
    }
}

Ledger::Remark EventReferences::remark(cl_event event, std::string_view reason) {
    Ledger::Remark made{reason.empty() ? Ledger::Text{} : ledger_->text(reason)};
    if (cl_uint count = 0;
        clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(count), &count, nullptr) == CL_SUCCESS) {
        made.driver_count = static_cast<std::int32_t>(count);
    }
    return made;
}

void EventReferences::created(cl_event event, bool by_user, std::string_view subject, std::string_view reason,
                              std::span<const cl_event> waits_on) {
    if (ledger_ != nullptr) {
        handles_.assign(waits_on.begin(), waits_on.end());
        ledger_->created(event, {kinds_.at(by_user ? 1 : 0), ledger_->text(subject), within_, by_user, handles_},
                         remark(event, reason));
    }
}

void EventReferences::retain(cl_event event, std::string_view reason) {
    clRetainEvent(event);
    if (ledger_ != nullptr) {
        ledger_->retained(event, remark(event, reason));
    }
}

void EventReferences::release(cl_event event, std::string_view reason) {
    // Written first, and with the driver's count from before: afterwards the handle may be another's.
    if (ledger_ != nullptr) {
        ledger_->released(event, remark(event, reason));
    }
    clReleaseEvent(event);
}

void EventReferences::status_seen(cl_event event, cl_int status) {
    if (ledger_ != nullptr) {
        ledger_->status_changed(event, status, remark(event, ""));
    }
}

} // namespace cldoctor::queue::detail
