#include <numeric>

#include <fmt/core.h>

#include "front/commands/trace/reading.hpp"
#include "json/writing.hpp"

namespace cldoctor::trace {
namespace {

/// The tracks of queues are numbered past any thread.
constexpr std::uint64_t first_queue_track = 1'000'000'000;

std::span<const Span> spans_of(const Record& record) {
    return std::span(record.spans).first(std::min<std::size_t>(record.span_count, record.spans.size()));
}

std::string details_of(const Span& span) {
    const auto list = [](const std::array<std::uint32_t, 3>& sides) {
        return join(decimals(std::span(sides.begin(), std::ranges::find(sides, 0U))), ",");
    };
    return span.global[0] != 0
               ? fmt::format(R"(,"args":{{"global_size":[{}],"local_size":[{}]}})", list(span.global), list(span.local))
           : span.bytes != 0 ? fmt::format(R"(,"args":{{"bytes":{}}})", span.bytes)
                             : "";
}

/// Commands of an out-of-order queue overlap, and viewers need the slices of a track to nest. So such a queue has
/// several tracks, and each command takes the first that is free.
std::vector<std::uint32_t> lanes_of(std::span<const Span> spans) {
    std::vector<std::size_t> by_start(spans.size());
    std::iota(by_start.begin(), by_start.end(), 0);
    std::ranges::stable_sort(by_start, {}, [&](std::size_t index) { return spans[index].start; });
    std::map<std::uint32_t, std::vector<std::uint64_t>> busy_until;
    std::vector<std::uint32_t> lanes(spans.size());
    for (const std::size_t index : by_start) {
        if (const Span& span = spans[index]; span.queue != 0) {
            std::vector<std::uint64_t>& ends = busy_until[span.queue];
            const auto lane = static_cast<std::size_t>(
                std::ranges::find_if(ends, [&](std::uint64_t end) { return end <= span.start; }) - ends.begin());
            ends.resize(std::max(ends.size(), lane + 1));
            ends[lane] = span.end;
            lanes[index] = static_cast<std::uint32_t>(lane);
        }
    }
    return lanes;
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
        std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t> tracks;
        std::map<std::pair<std::uint32_t, TextId>, std::string> names;
        const std::vector<std::uint32_t> lanes = lanes_of(spans_of(*record));
        for (std::size_t index = 0; index < lanes.size(); ++index) {
            const Span& span = record->spans[index];
            const bool on_device = span.queue != 0;
            const std::pair lane{span.queue, lanes[index]};
            if (on_device && tracks.try_emplace(lane, first_queue_track + tracks.size()).second) {
                name_track("thread", process, tracks[lane],
                           fmt::format("device, queue {}{}", span.queue,
                                       lane.second == 0 ? "" : fmt::format(", lane {}", lane.second + 1)));
            }
            std::string& name = names[{span.entry, on_device ? span.kernel : 0}];
            name = name.empty() ? json_string(on_device && span.kernel != 0 ? text_in(*record, span.kernel)
                                                                            : call_named(span.entry))
                                : name;
            events +=
                fmt::format(R"(,{}{{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f}{}}})",
                            '\n', on_device ? "device" : "call", name, process, on_device ? tracks[lane] : span.thread,
                            static_cast<double>(span.start - std::min(origin, span.start)) / 1e3,
                            static_cast<double>(span.end - span.start) / 1e3, details_of(span));
        }
    }
    return R"({"displayTimeUnit":"ns","traceEvents":[)" + events.erase(0, 1) + "\n]}\n";
}

} // namespace cldoctor::trace
