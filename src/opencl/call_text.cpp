// Reads a call record back as text.

#include <algorithm>
#include <cstring>
#include <map>

#include <fmt/core.h>

#include "opencl/call_record.hpp"
#include "opencl/errors.hpp"
#include "opencl/properties.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t calls_shown = 16;

/// Writes calls with handles named in order of appearance, which is easier to follow than addresses.
class CallWriter {
public:
    std::string write(const RecordedCall& call) {
        const EntryInfo& info = info_of(static_cast<Entry>(call.entry));
        Strings arguments;
        std::span<const std::uint64_t> pointees = call.pointees;
        for (std::size_t index = 0; index < info.parameters().size(); ++index) {
            const Parameter& parameter = info.parameters()[index];
            const auto own = pointees.first(std::min<std::size_t>(call.pointee_counts[index], pointees.size()));
            pointees = pointees.subspan(own.size());
            const std::string value = argument(call, parameter, index, own);
            if (parameter.kind != Kind::status_out) {
                arguments.push_back(parameter.kind == Kind::handle ? value
                                                                   : fmt::format("{}={}", parameter.name, value));
            }
        }
        return fmt::format("{}({}){}", info.name, join(arguments, ", "), outcome(call, info));
    }

private:
    std::string handle(ObjectType object, std::uint64_t value, bool fresh = false) {
        if (value == 0) {
            return "NULL";
        }
        std::string& name = names_[value];
        if (name.empty() || fresh) {
            name = fmt::format("{}{}", object_name(object), ++counts_[object]);
        }
        return name;
    }

    std::string list(const Parameter& parameter, std::span<const std::uint64_t> values, bool longer) {
        Strings items;
        for (const std::uint64_t value : values) {
            items.push_back(parameter.kind == Kind::handles ? handle(parameter.object, value) : std::to_string(value));
        }
        return "[" + join(items, ", ") + (longer ? ", ...]" : "]");
    }

    std::string argument(const RecordedCall& call, const Parameter& parameter, std::size_t index,
                         std::span<const std::uint64_t> pointee) {
        const std::uint64_t value = call.arguments[index];
        switch (parameter.kind) {
        case Kind::number:
            return std::to_string(value);
        case Kind::status:
            return std::to_string(static_cast<std::int32_t>(value));
        case Kind::flags:
            return fmt::format("{:#x}", value);
        case Kind::property:
            return property_name(static_cast<std::uint32_t>(value));
        case Kind::handle:
            return handle(parameter.object, value);
        default:
            break;
        }
        if (value == 0) {
            return "NULL";
        }
        if (parameter.kind == Kind::text) {
            const auto* text = reinterpret_cast<const char*>(pointee.data());
            return fmt::format("\"{}\"", std::string_view(text, strnlen(text, pointee.size_bytes())));
        }
        if (parameter.kind == Kind::sizes || parameter.kind == Kind::handles) {
            return list(parameter, pointee,
                        parameter.kind == Kind::handles && call.arguments[parameter.length] > pointee.size());
        }
        if (parameter.kind == Kind::event_out) {
            return call.made == 0 ? "&out" : "&" + handle(ObjectType::event, call.made, true);
        }
        return fmt::format("{:#x}", value);
    }

    std::string outcome(const RecordedCall& call, const EntryInfo& info) {
        std::string text;
        if (call.returned != 0 && call.status != 0) {
            text = " = " + error_name(call.status);
        } else if (call.returned != 0 && info.makes != ObjectType::none) {
            text = " = " + handle(info.makes, call.made, true);
        }
        return call.repeats == 0 ? text : fmt::format("{}, {} times", text, call.repeats + 1ULL);
    }

    std::map<std::uint64_t, std::string> names_;
    std::map<ObjectType, int> counts_;
};

} // namespace

RecordReading read_record(const CallRecord& record, std::uint32_t thread) {
    std::vector<const RecordedCall*> calls;
    const RecordedCall* current = nullptr;
    const std::uint32_t total = record.calls;
    for (auto back = std::min<std::uint32_t>(total, static_cast<std::uint32_t>(record.ring.size())); back > 0; --back) {
        const RecordedCall& call = record.ring[(total - back) % record.ring.size()];
        if (call.entry >= static_cast<std::uint16_t>(Entry::count)) {
            continue;
        }
        calls.push_back(&call);
        if (call.returned == 0 && (current == nullptr || current->thread != thread || call.thread == thread)) {
            current = &call;
        }
    }
    RecordReading reading;
    CallWriter writer;
    for (const RecordedCall* call : calls) {
        const std::string text = writer.write(*call);
        if (call == current) {
            reading.in_progress = static_cast<Entry>(call->entry);
            reading.in_progress_text = text;
            reading.thread = call->thread;
            reading.empty_slot = call->empty_slot != 0;
        } else {
            reading.before.push_back(call->returned != 0 ? text : text + ", still in progress");
        }
    }
    reading.before.erase(reading.before.begin(), reading.before.end() - static_cast<std::ptrdiff_t>(std::min(
                                                                            reading.before.size(), calls_shown)));
    return reading;
}

} // namespace cldoctor
