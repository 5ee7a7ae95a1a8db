#include "system/autopsy.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "system/files.hpp"
#include "system/linux/stack_signal.hpp"

namespace cldoctor::system {
namespace {

/// A process's files, from the text of /proc/PID/maps.
class ModuleMap {
public:
    explicit ModuleMap(std::string_view maps) {
        std::map<std::string, std::uint64_t> bases;
        for (const std::string& line : split(maps, "\n")) {
            Mapping mapping;
            char dash = 0;
            std::string permissions;
            std::uint64_t file_offset = 0;
            const auto slash = line.find('/');
            std::istringstream fields(line);
            if (slash != std::string::npos &&
                fields >> std::hex >> mapping.start >> dash >> mapping.end >> permissions >> file_offset) {
                mapping.path = line.substr(slash);
                mapping.base = bases.try_emplace(mapping.path, mapping.start - file_offset).first->second;
                mappings_.push_back(mapping);
            }
        }
    }

    [[nodiscard]] Frame locate(std::uint64_t address) const {
        for (const Mapping& mapping : mappings_) {
            if (address >= mapping.start && address < mapping.end) {
                return {mapping.path, address - mapping.base, ""};
            }
        }
        return {"", address, ""};
    }

    [[nodiscard]] std::vector<Frame> frames(const StackDump& dump) const {
        std::vector<Frame> located;
        for (std::size_t level = 0; level < std::min<std::size_t>(dump.depth, dump.frames.size()); ++level) {
            located.push_back(locate(dump.frames[level]));
        }
        return located;
    }

private:
    struct Mapping {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint64_t base = 0;
        std::string path;
    };
    std::vector<Mapping> mappings_;
};

/// Also picks the faulting frame from the first thread.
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

void examine_death(const Vitals& vitals, Incident& incident) {
    const FaultDump& dump = vitals.fault;
    const bool matches = !incident.signal || *incident.signal == signal_in(dump);
    if (dump.taken == 0 || !matches) {
        ThreadStack unknown;
        if (!incident.signal) {
            unknown.no_trace = "the process left through _exit(), which runs no handler";
        } else if (*incident.signal == "SIGKILL") {
            unknown.no_trace = "SIGKILL cannot be caught; the kernel also sends it when memory runs out";
        } else {
            unknown.no_trace = "no handler of cldoctor's ran: the driver had replaced it, or the signal came on a "
                               "driver's thread that blocks signals or had overflowed its stack";
        }
        incident.threads.push_back(unknown);
        return;
    }
    const ModuleMap modules({dump.modules.data(), std::min<std::size_t>(dump.modules_size, dump.modules.size())});
    ThreadStack thread;
    thread.id = dump.stack.thread;
    thread.name = dump.stack.thread == vitals.process ? calling_thread_name : "another thread";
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
        incident.stack_overflow = dump.signal == SIGSEGV && distance < 65536 && dump.address != dump.instruction;
    }
    incident.threads.push_back(thread);
    name_frames(incident);
}

void examine_hang(Vitals& vitals, std::uint32_t stuck_thread, Incident& incident) {
    const auto process = static_cast<pid_t>(vitals.process);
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
        if (thread.no_trace.empty() && asked.size() == vitals.threads.size()) {
            thread.no_trace = "there were too many threads to ask";
        } else if (thread.no_trace.empty()) {
            vitals.threads[asked.size()].thread = static_cast<std::uint32_t>(thread.id);
            asked.push_back(&thread);
            tgkill(process, static_cast<pid_t>(thread.id), stack_signal());
        }
    }
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    for (std::size_t slot = 0; slot < asked.size(); ++slot) {
        while (vitals.threads[slot].depth == 0 && std::chrono::steady_clock::now() < deadline) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        asked[slot]->frames = modules.frames(vitals.threads[slot]);
        if (asked[slot]->frames.empty()) {
            asked[slot]->no_trace = "it did not answer in time";
        }
    }
    name_frames(incident);
}

} // namespace cldoctor::system
