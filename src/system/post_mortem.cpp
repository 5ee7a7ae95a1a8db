#include "system/post_mortem.hpp"

#include <fmt/core.h>

#include "system/binary.hpp"
#include "system/module_map.hpp"

namespace cldoctor::system {

std::map<std::string, std::vector<Frame*>> by_library(const std::vector<Frame*>& frames) {
    std::map<std::string, std::vector<Frame*>> groups;
    for (Frame* frame : frames) {
        groups[frame->library].push_back(frame);
    }
    return groups;
}

void name_functions(const std::vector<Frame*>& frames) {
    for (const auto& [library, own] : by_library(frames)) {
        const std::uint64_t base = inspect_binary(library).base;
        std::vector<std::uint64_t> addresses;
        std::ranges::transform(own, std::back_inserter(addresses),
                               [&](const Frame* frame) { return base + frame->offset; });
        auto names = function_names(library, addresses);
        std::ranges::for_each(own, [&](Frame* frame) { frame->function = names[base + frame->offset]; });
    }
}

void name_frames(Incident& incident) {
    std::vector<Frame*> frames;
    for (ThreadStack& thread : incident.threads) {
        std::ranges::transform(thread.frames, std::back_inserter(frames), [](Frame& frame) { return &frame; });
    }
    name_functions(frames);
    for (const Frame& frame : incident.threads.empty() ? std::vector<Frame>{} : incident.threads.front().frames) {
        if (!frame.library.empty() && !is_system_runtime(frame.library)) {
            incident.fault = frame;
            break;
        }
    }
}

void examine_death(const CrashRecord& crash_record, Incident& incident) {
    const FaultDump& dump = crash_record.fault;
    const bool matches = !incident.signal || *incident.signal == signal_in(dump);
    if (dump.taken == 0 || !matches) {
        incident.threads.push_back({.no_trace = why_no_dump(incident)});
        return;
    }
    incident.output.assign(dump.abort_message.begin(), std::ranges::find(dump.abort_message, '\0'));
    if (std::ranges::count(std::array{ENOMEM, EMFILE, EFBIG, ENOSPC}, dump.last_error) > 0) {
        incident.last_error = std::generic_category().message(dump.last_error);
    }
    const ModuleMap modules(dump);
    ThreadStack thread;
    thread.id = dump.stack.thread;
    thread.name = dump.stack.thread == crash_record.process ? calling_thread_name : "another thread";
    thread.frames = modules.frames(dump.stack);
    if (dump.signal != 0 && (thread.frames.empty() || dump.stack.frames[0] != dump.instruction)) {
        thread.frames.insert(thread.frames.begin(), modules.locate(dump.instruction));
    }
    if (dump.stack.depth == 0) {
        thread.no_trace = "the stack is too damaged to unwind";
    }
    if (dump.has_address != 0) {
        incident.address = fmt::format("{:#x}", dump.address);
        const std::uint64_t distance =
            std::max(dump.address, dump.stack_pointer) - std::min(dump.address, dump.stack_pointer);
        incident.stack_overflow = dump.stack_pointer != 0 && distance < 65536 && dump.address != dump.instruction;
    }
    incident.threads.push_back(thread);
    name_frames(incident);
}

} // namespace cldoctor::system
