#include "cl/seam.hpp"

#include <utility>

#include "cl/signature.hpp"
#include "cl/version.hpp"
#include "system/supervision.hpp"

namespace cldoctor::seam {
namespace {

CallRecord* shared_record = nullptr;
std::atomic<Observer*> current_observer{nullptr};
std::array<void*, call_count> named_functions{};
cl_platform_id dispatching_platform = nullptr;
int version_limit = version_of(1, 0);
thread_local bool drives_the_work = false;

void* function_for(Entry entry, std::span<const std::uint64_t> arguments) {
    void* const named = named_functions[static_cast<std::size_t>(entry)];
    if (dispatching_platform == nullptr || entry == Entry::clGetPlatformIDs) {
        return named;
    }
    const EntryInfo& info = info_of(entry);
    auto object = static_cast<std::uintptr_t>(info.parameters[0].kind == Kind::handle ? arguments[0] : 0);
    if (entry == Entry::clWaitForEvents && arguments[0] != 0 && arguments[1] != 0) {
        object = *reinterpret_cast<const std::uintptr_t*>(static_cast<std::uintptr_t>(arguments[1]));
    }
    if (object == 0) {
        object = reinterpret_cast<std::uintptr_t>(dispatching_platform);
    }
    return (*reinterpret_cast<void* const* const*>(object))[info.slot];
}

/// One call on its way through the seam.
class Passage {
public:
    Passage(Entry entry, std::span<const std::uint64_t> arguments) : entry_(entry), arguments_(arguments) {
        if (Observer* observer = current_observer) {
            observer->entering(entry, arguments);
        }
        call_ = &shared_record->begin(entry, arguments, system::this_thread_id());
        note_progress();
    }

    /// Nothing if the call must not be made. An empty slot in a driver's table is called all the same,
    /// since that is what happens to a program.
    [[nodiscard]] std::optional<void*> target() const {
        if (info_of(entry_).since > version_limit) {
            return std::nullopt;
        }
        void* const function = function_for(entry_, arguments_);
        call_->empty_slot = function == nullptr ? 1 : 0;
        return function == nullptr && dispatching_platform == nullptr ? std::nullopt : std::optional(function);
    }

    void end(cl_int status, std::uint64_t made) const {
        const auto& parameters = info_of(entry_).parameters;
        const std::uint64_t result = made;
        for (std::size_t index = 0; index < parameters.size(); ++index) {
            if (parameters[index].kind == Kind::event_out && arguments_[index] != 0 && status == CL_SUCCESS) {
                made = word_of(*reinterpret_cast<cl_event*>(static_cast<std::uintptr_t>(arguments_[index])));
            }
        }
        call_->end(entry_, system::this_thread_id(), status, made);
        note_progress();
        if (Observer* observer = current_observer) {
            observer->returned(entry_, status, made, result);
        }
    }

private:
    Entry entry_;
    std::span<const std::uint64_t> arguments_;
    RecordedCall* call_;
};

template <class Result, class... Arguments> Result pass(Entry entry, Arguments... arguments) {
    const std::array words{word_of(arguments)...};
    const Passage passage(entry, words);
    const auto target = passage.target();
    const auto function = reinterpret_cast<Result(CL_API_CALL*)(Arguments...)>(target.value_or(nullptr));
    cl_int status = target ? CL_SUCCESS : CL_INVALID_OPERATION;
    if constexpr (std::is_void_v<Result>) {
        if (target) {
            function(arguments...);
        }
        passage.end(status, 0);
    } else if constexpr (std::is_same_v<Result, cl_int>) {
        status = target ? function(arguments...) : status;
        passage.end(status, 0);
        return status;
    } else {
        std::tuple forwarded{arguments...};
        auto& last = std::get<sizeof...(Arguments) - 1>(forwarded);
        cl_int* callers_status = nullptr;
        if constexpr (std::is_same_v<decltype(last), cl_int*&>) {
            callers_status = std::exchange(last, &status);
        }
        const Result made = target ? std::apply(function, forwarded) : nullptr;
        if (callers_status != nullptr) {
            *callers_status = status;
        }
        passage.end(status, word_of(made));
        return made;
    }
}

} // namespace

void record_into(CallRecord& record) { shared_record = &record; }

const CallRecord& record() { return *shared_record; }

void observe_with(Observer* observer) { current_observer = observer; }

void forward_by_name(const std::function<void*(const char*)>& find) {
    dispatching_platform = nullptr;
    for (std::size_t index = 0; index < call_count; ++index) {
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
    shared_record->begin(step, operands, system::this_thread_id()).returned = 1;
    if (Observer* observer = current_observer) {
        observer->noted(step, operands);
    }
}

} // namespace cldoctor::seam

#define CL_ENTRY(function, major, minor, ...)                                                                          \
    extern "C" CL_RESULT_OF(function) CL_API_CALL function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {     \
        return cldoctor::seam::pass<CL_RESULT_OF(function)>(cldoctor::Entry::function, __VA_ARGS__);                   \
    }
#include "cl/entry_points.def"
#undef CL_ENTRY
