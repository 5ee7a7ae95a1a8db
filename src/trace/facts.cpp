#include "trace/facts.hpp"

#include <fmt/core.h>

namespace cldoctor::trace {

std::optional<Frame> Place::caller() const {
    const auto own = std::ranges::find_if(frames, [](const Frame& frame) {
        const std::string name = frame.function.substr(0, frame.function.find_first_of("<("));
        return !is_wrapper_source(frame.file) && !name.starts_with("cl::") && !contains(name, " cl::") &&
               !name.starts_with("std::") && !contains(name, " std::");
    });
    return frames.empty() ? std::nullopt : std::optional(own != frames.end() ? *own : frames.front());
}

std::string Place::text() const {
    const auto frame = caller();
    if (!frame) {
        return call.empty() ? "an unknown place" : call;
    }
    const std::string where = frame->line > 0 ? fmt::format("{}:{}", file_name(frame->file), frame->line)
                                              : fmt::format("{}+{:#x}", file_name(frame->library), frame->offset);
    return fmt::format("{}{}", call.empty() ? "" : call + " in ",
                       frame->function.empty()
                           ? where
                           : fmt::format("{} ({})", frame->function.substr(0, frame->function.find('(', 1)), where));
}

const Place& Process::place(SiteId site) const {
    static const Place unknown;
    const auto found = places.find(site);
    return found != places.end() ? found->second : unknown;
}

std::vector<const Observation*> Process::of_kind(NoteKind kind) const {
    std::vector<const Observation*> chosen;
    for (const Observation& observation : observations) {
        if (observation.note.kind == kind) {
            chosen.push_back(&observation);
        }
    }
    return chosen;
}

std::vector<Complaint> parse_oclgrind_log(std::string_view log) {
    std::vector<Complaint> all;
    for (const std::string& line : split(log, "\r\n")) {
        if (line[0] != '\t') {
            all.push_back({.what = line.substr(0, line.find(" address 0x")), .count = 1});
        } else if (!all.empty()) {
            Complaint& last = all.back();
            const auto take = [&](std::string& field, std::string_view label) {
                field = field.empty() && line.starts_with(label) ? line.substr(label.size()) : field;
            };
            take(last.source, last.line.empty() ? "\n" : "\t  ");
            take(last.kernel, "\tKernel: ");
            take(last.work_item, "\tEntity: ");
            take(last.line, "\tAt ");
        }
    }
    std::vector<Complaint> distinct;
    for (const Complaint& complaint : all) {
        const auto same = std::ranges::find_if(distinct, [&](const Complaint& other) {
            return std::tie(other.what, other.kernel, other.line) ==
                   std::tie(complaint.what, complaint.kernel, complaint.line);
        });
        if (same != distinct.end()) {
            ++same->count;
        } else if (!complaint.kernel.empty()) {
            distinct.push_back(complaint);
        }
    }
    return distinct;
}

} // namespace cldoctor::trace
