#include "layer/callbacks.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

namespace cldoctor::trace {
namespace {

thread_local cl_event current_event = nullptr;

using EventCallback = void(CL_CALLBACK*)(cl_event, cl_int, void*);

struct WrappedCallback {
    EventCallback callback;
    void* data;
    std::function<void()> on_completion;
};

struct WrappedCallbacks {
    std::mutex mutex;
    std::uintptr_t issued = 0;
    std::unordered_map<std::uintptr_t, WrappedCallback> pending;
};

WrappedCallbacks& relays() {
    static auto& all = *new WrappedCallbacks;
    return all;
}

void CL_CALLBACK call_back(cl_event event, cl_int status, void* ticket) {
    std::unique_lock lock(relays().mutex);
    const auto entry = relays().pending.extract(reinterpret_cast<std::uintptr_t>(ticket));
    lock.unlock();
    if (entry) {
        cl_event outer = std::exchange(current_event, event);
        if (status <= CL_COMPLETE) {
            entry.mapped().on_completion();
        }
        entry.mapped().callback(event, status, entry.mapped().data);
        current_event = outer;
    }
}

} // namespace

void relay_callback(TracedCall& call, std::function<void()> on_completion) {
    if (auto set = call.as<api::clSetEventCallback>(); set && set->pfn_notify != nullptr) {
        const std::lock_guard lock(relays().mutex);
        const std::uintptr_t ticket = ++relays().issued;
        relays().pending[ticket] = {set->pfn_notify, set->user_data, std::move(on_completion)};
        set->pfn_notify = call_back;
        set->user_data = reinterpret_cast<void*>(ticket);
        call.replace(*set);
    }
}

cl_event event_of_current_callback() { return current_event; }

} // namespace cldoctor::trace
