#include "system/post_mortem.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <sstream>
#include <thread>

#include <fmt/core.h>

#include "system/files.hpp"
#include "system/linux/stack_signal.hpp"
#include "system/module_map.hpp"

namespace cldoctor::system {
namespace {

std::string status_field(const std::string& status, const std::string& name) {
    for (const std::string& line : split(status, "\n")) {
        if (line.starts_with(name + ":\t")) {
            return line.substr(name.size() + 2);
        }
    }
    return "";
}

/// Why the thread cannot answer, where /proc tells beforehand.
std::string why_deaf(const std::string& status) {
    const auto has_signal = [&](const std::string& field) {
        return ((std::strtoull(status_field(status, field).c_str(), nullptr, 16) >> (stack_signal() - 1)) & 1U) != 0;
    };
    const std::string state = status_field(status, "State");
    if (state.starts_with('D')) {
        return "it is in uninterruptible sleep inside the kernel";
    }
    if (state.starts_with('T') || state.starts_with('Z')) {
        return "it is stopped or has ended";
    }
    if (!has_signal("SigCgt")) {
        return "the handler that takes stacks was removed, or not yet installed";
    }
    return has_signal("SigBlk") ? "it blocks signals" : "";
}

} // namespace

bool is_system_runtime(const std::string& library) {
    const std::string name = file_name(library);
    return std::ranges::any_of(
        std::array{"libc.so", "libc-", "libpthread", "libstdc++", "libgcc_s", "ld-", "cldoctor-worker", "linux-gate"},
        [&](const char* prefix) { return name.starts_with(prefix); });
}

std::string signal_in(const FaultDump& dump) {
    const char* const name = dump.taken != 0 ? sigabbrev_np(static_cast<int>(dump.signal)) : nullptr;
    return name != nullptr ? std::string("SIG") + name : "";
}

bool is_crash(const std::string& signal) {
    return includes({"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"}, signal);
}

std::string why_no_dump(const Incident& incident) {
    if (!incident.signal) {
        return "the process left through _exit(), which runs no handler";
    }
    return *incident.signal == "SIGKILL" ? "SIGKILL cannot be caught; the kernel also sends it when memory runs out"
                                         : "no handler of cldoctor's ran: the driver had replaced it, or the signal "
                                           "came on a driver's thread that blocks signals or had overflowed its stack";
}

void examine_hang(CrashRecord& crash_record, std::uint32_t stuck_thread, Incident& incident) {
    const auto process = static_cast<pid_t>(crash_record.process);
    const std::string folder = fmt::format("/proc/{}", process);
    const ModuleMap modules(read_start(folder + "/maps", std::size_t{4} << 20));
    std::vector<ThreadStack>& threads = incident.threads;
    for (const std::string& task : entries_of(folder + "/task")) {
        const std::string status = read_start(task + "/status", 8192);
        threads.push_back({std::stol(file_name(task)), status_field(status, "Name"), {}, why_deaf(status)});
    }
    std::ranges::stable_sort(threads, {}, [&](const ThreadStack& thread) { return thread.id != stuck_thread; });

    std::vector<ThreadStack*> asked;
    for (ThreadStack& thread : threads) {
        if (thread.no_trace.empty() && asked.size() == crash_record.threads.size()) {
            thread.no_trace = "there were too many threads to ask";
        } else if (thread.no_trace.empty()) {
            crash_record.threads[asked.size()].thread = static_cast<std::uint32_t>(thread.id);
            asked.push_back(&thread);
            tgkill(process, static_cast<pid_t>(thread.id), stack_signal());
        }
    }
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    for (std::size_t slot = 0; slot < asked.size(); ++slot) {
        while (crash_record.threads[slot].depth == 0 && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        asked[slot]->frames = modules.frames(crash_record.threads[slot]);
        if (asked[slot]->frames.empty()) {
            asked[slot]->no_trace = "it did not answer in time";
        }
    }
    name_frames(incident);
}

} // namespace cldoctor::system
