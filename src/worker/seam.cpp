#include "worker/seam.hpp"

#include "opencl/version.hpp"
#include "system/supervision.hpp"

namespace cldoctor::seam {
namespace {

CallRecord* shared_record = nullptr;
std::atomic<Observer*> current_observer{nullptr};
std::array<void*, core_call_count> named_functions{};
cl_platform_id dispatching_platform = nullptr;
int version_limit = version_of(1, 0);
thread_local bool drives_the_work = false;

void* function_for(const Call& call) {
    if (dispatching_platform == nullptr || call.entry == Entry::clGetPlatformIDs) {
        return named_functions[static_cast<std::size_t>(call.entry)];
    }
    const void* const object = call.target() != nullptr ? call.target() : dispatching_platform;
    return (*static_cast<void* const* const*>(object))[call.info.slot];
}

std::uint64_t pass_through(Entry entry, const ArgumentWords& arguments, Invoker invoke) {
    Call call(entry, arguments);
    if (Observer* observer = current_observer) {
        observer->entering(call);
    }
    RecordedCall& recorded = shared_record->begin(call, system::this_thread_id());
    note_progress();
    const bool allowed = call.info.since <= version_limit;
    void* const function = allowed ? function_for(call) : nullptr;
    recorded.empty_slot = allowed && function == nullptr ? 1 : 0;
    // An empty slot in a driver's table is called all the same, since that is what happens to a program.
    if (allowed && (function != nullptr || dispatching_platform != nullptr)) {
        invoke(call, function);
    } else {
        call.status = CL_INVALID_OPERATION;
    }
    const std::uint64_t returned = call.conclude();
    recorded.end(entry, system::this_thread_id(), call.status, word_of(call.made()));
    note_progress();
    if (Observer* observer = current_observer) {
        observer->returned(call);
    }
    return returned;
}

} // namespace

void record_into(CallRecord& record) { shared_record = &record; }

CallRecord& record() { return *shared_record; }

void observe_with(Observer* observer) { current_observer = observer; }

void forward_by_name(const std::function<void*(const char*)>& find) {
    dispatching_platform = nullptr;
    for (std::size_t index = 0; index < core_call_count; ++index) {
        named_functions[index] = find(info_of(static_cast<Entry>(index)).name.data());
    }
}

void forward_by_dispatch_table(cl_platform_id platform) { dispatching_platform = platform; }

void forward_one(Entry entry, void* function) { named_functions.at(static_cast<std::size_t>(entry)) = function; }

void limit_to_version(int version) { version_limit = version; }

void drive_from_this_thread() { drives_the_work = true; }

void note_progress() {
    if (drives_the_work) {
        ++shared_record->progress;
    }
}

void note(Entry step, std::initializer_list<std::uint64_t> operands) {
    Call call(step, {});
    std::ranges::copy(operands, call.words.begin());
    shared_record->begin(call, system::this_thread_id()).returned = 1;
    if (Observer* observer = current_observer) {
        observer->noted(step, operands);
    }
}

} // namespace cldoctor::seam

#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    extern "C" CL_RESULT_OF(function) CL_API_CALL function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {     \
        CL_PASS_TO(cldoctor::seam::pass_through, function, __VA_ARGS__);                                               \
    }
#include "opencl/entry_points.def"
#undef CL_ENTRY
