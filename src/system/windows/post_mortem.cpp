#include "system/post_mortem.hpp"

#include <boost/algorithm/string.hpp>

#include "system/module_map.hpp"
#include "system/windows/win32.hpp"

namespace cldoctor::system {

std::string signal_in(const FaultDump& dump) { return dump.taken != 0 ? exception_name(dump.signal) : ""; }

bool is_crash(const std::string& signal) { return signal.starts_with("exception"); }

bool is_system_runtime(const std::string& library) {
    return std::ranges::any_of(
        std::array{"ntdll.", "kernel32.", "kernelbase.", "msvcrt.", "ucrtbase.", "vcruntime", "cldoctor-"},
        [name = file_name(library)](const char* prefix) { return boost::istarts_with(name, prefix); });
}

std::string why_no_dump(const Incident& incident) {
    return incident.signal ? "the process ended without running any handler, as it does after a fast fail"
                           : "the process was ended without running its exit handlers";
}

void name_source_lines(const std::vector<Frame*>& frames) { name_functions(frames); }

void examine_hang(CrashRecord& crash_record, std::uint32_t stuck_thread, Incident& incident) {
    crash_record.threads[0].thread = stacks_wanted;
    for (int waited = 0; waited < 100 && crash_record.threads.back().depth == 0; ++waited) {
        Sleep(10);
    }
    const ModuleMap modules(crash_record.fault);
    for (const StackDump& dump : crash_record.threads) {
        if (dump.thread != 0 && dump.thread != stacks_wanted) {
            incident.threads.push_back(
                {dump.thread, dump.thread == crash_record.process ? calling_thread_name : "another thread",
                 modules.frames(dump), dump.depth == 0 ? "it could not be stopped in time" : ""});
        }
    }
    if (incident.threads.empty()) {
        incident.threads.push_back({.no_trace = "the thread that takes stacks did not answer"});
    }
    std::ranges::stable_sort(incident.threads, {},
                             [&](const ThreadStack& thread) { return thread.id != stuck_thread; });
    name_frames(incident);
}

} // namespace cldoctor::system
