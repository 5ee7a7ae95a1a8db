#include "trace/library/call.hpp"

#include <chrono>

namespace cldoctor::trace {
namespace {

Shape shape_from(const EntryInfo& info) {
    Shape shape{&info};
    for (std::uint8_t index = 0; const Parameter& parameter : info.parameters) {
        const bool is_handle = parameter.kind == Kind::handle || parameter.kind == Kind::handles;
        if (is_handle && parameter.object != "platform" && parameter.object != "device") {
            shape.handles.push_back(index);
        }
        shape.wait_list = parameter.kind == Kind::handles && parameter.object == "event" ? index : shape.wait_list;
        shape.event_out = parameter.kind == Kind::event_out ? index : shape.event_out;
        shape.blocking = parameter.name.starts_with("blocking") ? index : shape.blocking;
        shape.host_pointer = parameter.name == "ptr" || parameter.name == "host_ptr" ? index : shape.host_pointer;
        shape.size = parameter.name == "size" ? index : shape.size;
        ++index;
    }
    shape.enqueues = info.name.starts_with("clEnqueue");
    shape.retains = info.name.starts_with("clRetain") && !shape.handles.empty();
    shape.releases = info.name.starts_with("clRelease") && !shape.handles.empty();
    shape.asks =
        info.name.starts_with("clGet") || info.name == "clCreateContextFromType" || info.name == "clCreateSubDevices";
    return shape;
}

} // namespace

cl_icd_dispatch next{};

const Shape& shape_of(Entry entry) {
    // Never destroyed: programs make calls from static destructors.
    static const auto& shapes = *[] {
        auto* all = new std::array<Shape, call_count>;
        for (std::size_t index = 0; index < call_count; ++index) {
            all->at(index) = shape_from(info_of(static_cast<Entry>(index)));
        }
        return all;
    }();
    return shapes[static_cast<std::size_t>(entry)];
}

std::uint64_t nanoseconds_now() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

} // namespace cldoctor::trace
