#include "system/traced_process.hpp"

#include <csignal>
#include <thread>

#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>

#include "system/binary.hpp"
#include "system/files.hpp"
#include "system/library.hpp"
#include "system/linux/descendants.hpp"
#include "system/terminal.hpp"

namespace cldoctor::system {
namespace {

std::vector<char*> pointers_to(const Strings& strings) {
    std::vector<char*> pointers;
    std::ranges::transform(strings, std::back_inserter(pointers),
                           [](const std::string& each) { return const_cast<char*>(each.c_str()); });
    pointers.push_back(nullptr);
    return pointers;
}

std::string prepended(const std::string& entry, const std::string& name) {
    const std::string rest = variable(name).value_or("");
    return rest.empty() ? entry : entry + ":" + rest;
}

std::map<std::string, std::string> libraries_under(const std::filesystem::path& program,
                                                   const std::optional<std::string>& library_path) {
    std::map<std::string, std::string> libraries;
    const system::VariableChanges as_given{{"LD_LIBRARY_PATH", library_path}, {"LD_PRELOAD", variable("LD_PRELOAD")}};
    for (const std::string& line :
         split(run_tool("ldd", {real_path(program.string())}, as_given).value_or(""), "\n\t")) {
        if (const std::size_t arrow = line.find(" => "); arrow != std::string::npos) {
            const std::string path = line.substr(arrow + 4, line.rfind(" (0x") - arrow - 4);
            libraries[line.substr(0, arrow)] = path == "not found" ? "" : path;
        }
    }
    return libraries;
}

} // namespace

TraceMemory::TraceMemory(std::uint64_t size) : handle_(memfd_create("cldoctor-trace", MFD_CLOEXEC)) {
    if (handle_ < 0 || ftruncate(static_cast<int>(handle_), static_cast<off_t>(size)) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make shared memory");
    }
}

TraceMemory::~TraceMemory() { close(static_cast<int>(handle_)); }

// Not inherited, since programs close descriptors that they do not know.
std::string TraceMemory::name() const { return fmt::format("/proc/{}/fd/{}", getpid(), handle_); }

TracedProcess::TracedProcess(const std::filesystem::path& file, const Strings& command,
                             const VariableChanges& variables) {
    Strings settings;
    VariableChanges all = variables;
    for (const auto& [name, value] : environment()) {
        all.try_emplace(name, value);
    }
    for (const auto& [name, value] : all) {
        if (value) {
            settings.push_back(name + "=" + *value);
        }
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t process = 0;
    if (const int error = posix_spawn(&process, file.c_str(), nullptr, nullptr, pointers_to(command).data(),
                                      pointers_to(settings).data())) {
        throw ProgramUnavailable(std::generic_category().message(error));
    }
    id_ = static_cast<std::uint32_t>(process);
}

std::optional<Exit> TracedProcess::wait(std::chrono::milliseconds longest) {
    const auto deadline = std::chrono::steady_clock::now() + longest;
    do {
        // Other threads wait for their own children.
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;) {
            if (ended == static_cast<pid_t>(id_)) {
                return exit_ = exit_from(status);
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    } while (std::chrono::steady_clock::now() < deadline);
    return exit_;
}

void TracedProcess::pass_on_interruption() const {
    if (!exit_ && !interrupted_by_terminal()) {
        kill(static_cast<pid_t>(id_), interruption());
    }
}

void TracedProcess::kill_all() { end_descendants(); }

bool is_running(std::uint32_t process) {
    const std::string stat = read_start(fmt::format("/proc/{}/stat", process), 512);
    return !stat.empty() && !contains(stat, ") Z ");
}

std::map<std::string, std::string> linked_libraries(const std::filesystem::path& program) {
    return libraries_under(program, variable("LD_LIBRARY_PATH"));
}

std::filesystem::path trace_library(int bits) {
    return worker_program(bits).parent_path() / fmt::format("trace-{}", bits) / "libcldoctor-trace.so";
}

VariableChanges stand_in_variables(const std::vector<std::filesystem::path>& trace_libraries,
                                   const std::filesystem::path& program) {
    Strings folders;
    std::ranges::transform(trace_libraries, std::back_inserter(folders),
                           [](const auto& path) { return path.parent_path().string(); });
    VariableChanges variables{{"LD_LIBRARY_PATH", prepended(join(folders, ":"), "LD_LIBRARY_PATH")}};
    // Only preloading overrides a program's RPATH. It is the last resort, since children of the other word size
    // complain of it.
    const std::string linked = libraries_under(program, variables["LD_LIBRARY_PATH"])[loader_name()];
    if (linked.empty() || includes(folders, folder_of(linked))) {
        return variables;
    }
    for (const std::string& folder : folders) {
        const std::string stand_in = folder + "/" + loader_name();
        if (inspect_binary(stand_in).bits == inspect_binary(linked).bits && !contains(stand_in, " ")) {
            variables["LD_PRELOAD"] = prepended(stand_in, "LD_PRELOAD");
        }
    }
    return variables;
}

std::string tracing_obstacles() {
    return "Calls are not seen if the program clears its environment, changes user or enters a sandbox; if it opens a "
           "driver, or a loader without layers, by its path; or if ocl-icd finds no driver for it.";
}

} // namespace cldoctor::system
