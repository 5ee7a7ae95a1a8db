#include <set>

#include <fmt/core.h>

#include "trace/reading.hpp"
#include "json/writing.hpp"

namespace cldoctor::trace {
namespace {

/// Each queue is a track of its own, numbered past any thread.
constexpr std::uint64_t first_queue_track = 1'000'000'000;

std::span<const Span> spans_of(const Record& record) {
    return std::span(record.spans).first(std::min<std::size_t>(record.span_count, record.spans.size()));
}

} // namespace

std::string chrome_trace(const std::vector<const Record*>& records) {
    std::uint64_t origin = UINT64_MAX;
    for (const Record* record : records) {
        origin = spans_of(*record).empty() ? origin : std::min(origin, record->spans[0].start);
    }
    std::string events;
    const auto name_track = [&](const char* kind, std::uint32_t process, std::uint64_t track, const std::string& name) {
        events += fmt::format(R"(,{}{{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}})", '\n', kind,
                              process, track, json_string(name));
    };
    for (const Record* record : records) {
        const std::uint32_t process = record->crash_record.process;
        name_track("process", process, 0, file_name(text_in(*record, record->program)));
        std::set<std::uint32_t> queues;
        std::map<std::pair<std::uint32_t, TextId>, std::string> names;
        for (const Span& span : spans_of(*record)) {
            const bool on_device = span.queue != 0;
            if (on_device && queues.insert(span.queue).second) {
                name_track("thread", process, first_queue_track + span.queue,
                           fmt::format("device, queue {}", span.queue));
            }
            std::string& name = names[{span.entry, on_device ? span.kernel : 0}];
            name = name.empty() ? json_string(on_device && span.kernel != 0 ? text_in(*record, span.kernel)
                                                                            : call_named(span.entry))
                                : name;
            events += fmt::format(R"(,{}{{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}}})",
                                  '\n', on_device ? "device" : "call", name, process,
                                  on_device ? first_queue_track + span.queue : span.thread,
                                  static_cast<double>(span.start - std::min(origin, span.start)) / 1e3,
                                  static_cast<double>(span.end - span.start) / 1e3);
        }
    }
    return R"({"displayTimeUnit":"ns","traceEvents":[)" + events.erase(0, 1) + "\n]}\n";
}

} // namespace cldoctor::trace
