#pragma once

#include "cldoctor/queue/node.hpp"

namespace cldoctor::queue::detail {

/// Retains and releases a launch's events, and tells the context's ledger, if it has one.
class EventReferences {
public:
    EventReferences(Ledger* ledger, const Node& root);

    void created(cl_event event, bool by_user, std::string_view subject, std::string_view reason,
                 std::span<const cl_event> waits_on);
    void retain(cl_event event, std::string_view reason);
    void release(cl_event event, std::string_view reason);
    void status_seen(cl_event event, cl_int status);

    [[nodiscard]] bool is_on() const { return ledger_ != nullptr; }

private:
    Ledger::Remark remark(cl_event event, std::string_view reason);

    Ledger* ledger_;
    Ledger::Text within_{};
    std::array<Ledger::Text, 2> kinds_{};
    std::vector<Ledger::Handle> handles_;
};

} // namespace cldoctor::queue::detail
