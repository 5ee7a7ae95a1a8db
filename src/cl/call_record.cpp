#include "cl/call_record.hpp"

#include <algorithm>
#include <cstring>

namespace cldoctor {
namespace {

constexpr std::size_t longest_pointee = 8;

/// Copies the start of what the argument at `index` points to, and returns how many words it took.
std::size_t copy_pointee(const Parameter& parameter, std::span<const std::uint64_t> arguments, std::size_t index,
                         std::span<std::uint64_t> room) {
    const auto* pointer = reinterpret_cast<const void*>(static_cast<std::uintptr_t>(arguments[index]));
    std::uint64_t count = 0;
    if (pointer == nullptr || room.empty()) {
        return 0;
    }
    if (parameter.kind == Kind::text) {
        const std::size_t length = strnlen(static_cast<const char*>(pointer), room.size_bytes() - 1);
        room[length / sizeof(std::uint64_t)] = 0;
        std::memcpy(room.data(), pointer, length);
        return length / sizeof(std::uint64_t) + 1;
    }
    if (parameter.kind == Kind::handles) {
        count = arguments[index - 1];
    } else if (parameter.kind == Kind::sizes) {
        count = parameter.name.find("_work_") != std::string_view::npos ? std::min<std::uint64_t>(arguments[2], 3) : 3;
    }
    const auto taken = static_cast<std::size_t>(std::min<std::uint64_t>(count, room.size()));
    std::copy_n(static_cast<const std::uintptr_t*>(pointer), taken, room.begin());
    return taken;
}

} // namespace

RecordedCall& CallRecord::begin(Entry entry, std::span<const std::uint64_t> arguments, std::uint32_t thread) {
    RecordedCall& last = ring[(calls - 1) % ring.size()];
    if (entry == Entry::clGetEventInfo && last.thread == thread && last.returned != 0 &&
        last.entry == static_cast<std::uint16_t>(entry) &&
        std::ranges::equal(arguments.first(2), std::span(last.arguments).first(2))) {
        ++last.repeats;
        last.returned = 0;
        return last;
    }
    RecordedCall& call = ring[calls++ % ring.size()];
    // What the arguments point to is most of it, and is read only as far as it was written.
    std::memset(reinterpret_cast<std::byte*>(&call) + offsetof(RecordedCall, made), 0,
                sizeof(call) - offsetof(RecordedCall, made));
    call.entry = static_cast<std::uint16_t>(entry);
    call.thread = thread;
    std::ranges::copy(arguments, call.arguments.begin());
    const auto& parameters = info_of(entry).parameters;
    std::span<std::uint64_t> room = call.pointees;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        if (const Kind kind = parameters[index].kind;
            kind != Kind::text && kind != Kind::sizes && kind != Kind::handles) {
            continue;
        }
        const std::size_t taken =
            copy_pointee(parameters[index], arguments, index, room.first(std::min(room.size(), longest_pointee)));
        call.pointee_counts[index] = static_cast<std::uint8_t>(taken);
        room = room.subspan(taken);
    }
    return call;
}

} // namespace cldoctor
