#include "opencl/call_record.hpp"

#include <cstring>

#include "opencl/call.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t longest_pointee = 8;

/// Copies the start of what the argument at `index` points to, and returns how many words it took.
std::size_t copy_pointee(const Call& call, ParameterIndex index, std::span<std::uint64_t> room) {
    const auto* const pointer = call.get<const void*>(index);
    if (pointer == nullptr || room.empty()) {
        return 0;
    }
    if (call.info.all_parameters[index].kind == Kind::text) {
        const std::size_t length = strnlen(static_cast<const char*>(pointer), room.size_bytes() - 1);
        room[length / sizeof(std::uint64_t)] = 0;
        std::memcpy(room.data(), pointer, length);
        return length / sizeof(std::uint64_t) + 1;
    }
    const std::size_t taken = std::min(call.length_of(index), room.size());
    std::copy_n(static_cast<const std::uintptr_t*>(pointer), taken, room.begin());
    return taken;
}

/// Whether it asks the same of an event as the call before it.
bool is_polling(const Call& call, const RecordedCall& last, std::uint32_t thread) {
    if (call.entry != Entry::clGetEventInfo || last.entry != static_cast<std::uint16_t>(call.entry)) {
        return false;
    }
    const Call earlier(call.entry, last.arguments);
    return last.thread == thread && last.returned != 0 && earlier.target() == call.target() &&
           earlier.query_name() == call.query_name();
}

} // namespace

RecordedCall& CallRecord::begin(const Call& made, std::uint32_t thread) {
    if (RecordedCall& last = ring[(calls - 1) % ring.size()]; is_polling(made, last, thread)) {
        ++last.repeats;
        last.returned = 0;
        return last;
    }
    RecordedCall& call = ring[calls++ % ring.size()];
    // What the arguments point to is most of it, and is read only as far as it was written.
    std::memset(reinterpret_cast<std::byte*>(&call) + offsetof(RecordedCall, made), 0,
                sizeof(call) - offsetof(RecordedCall, made));
    call.entry = static_cast<std::uint16_t>(made.own_entry());
    call.thread = thread;
    call.arguments = made.words;
    std::span<std::uint64_t> room = call.pointees;
    for (ParameterIndex index = 0; index < made.info.parameter_count; ++index) {
        if (const Kind kind = made.info.all_parameters[index].kind;
            kind == Kind::text || kind == Kind::sizes || kind == Kind::handles) {
            const std::size_t taken = copy_pointee(made, index, room.first(std::min(room.size(), longest_pointee)));
            call.pointee_counts[index] = static_cast<std::uint8_t>(taken);
            room = room.subspan(taken);
        }
    }
    return call;
}

} // namespace cldoctor
