#include "system/traced_process.hpp"

#include <fmt/core.h>

#include "system/host.hpp"
#include "system/windows/modules.hpp"
#include "system/windows/win32.hpp"

namespace cldoctor::system {

TraceMemory::TraceMemory(std::uint64_t size) {
    handle_ = reinterpret_cast<std::intptr_t>(
        CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE | SEC_RESERVE, static_cast<DWORD>(size >> 32),
                           static_cast<DWORD>(size), wide(name()).c_str()));
    if (handle_ == 0) {
        throw_last_error("cannot make shared memory");
    }
}

TraceMemory::~TraceMemory() { CloseHandle(reinterpret_cast<HANDLE>(handle_)); }

std::string TraceMemory::name() const { return fmt::format("Local\\cldoctor-trace-{}", GetCurrentProcessId()); }

TracedProcess::TracedProcess(const std::filesystem::path& file, const Strings& command,
                             const VariableChanges& variables) {
    try {
        Started started = start_process(file, command, variables, nullptr, {});
        id_ = started.id;
        handle_ = reinterpret_cast<std::intptr_t>(started.process.release());
        job_ = reinterpret_cast<std::intptr_t>(started.job.release());
    } catch (const std::system_error& error) {
        throw ProgramUnavailable(error.code().message());
    }
}

std::optional<Exit> TracedProcess::wait(std::chrono::milliseconds longest) {
    Sleep(exit_ ? static_cast<DWORD>(longest.count()) : 0);
    return exit_ = exit_of(reinterpret_cast<HANDLE>(handle_), static_cast<DWORD>(longest.count()));
}

// The console gives Ctrl-C to every process that shares it.
void TracedProcess::pass_on_interruption() const {}

void TracedProcess::kill_all() { TerminateJobObject(reinterpret_cast<HANDLE>(job_), 1); }

bool is_running(std::uint32_t process) {
    const Handle handle(OpenProcess(SYNCHRONIZE, FALSE, process));
    return handle && WaitForSingleObject(handle.get(), 0) == WAIT_TIMEOUT;
}

std::map<std::string, std::string> linked_libraries(const std::filesystem::path& program) {
    std::map<std::string, std::string> libraries;
    for (const Dependency& dependency : dependencies_of(program.string())) {
        libraries[dependency.import.module] = dependency.path;
    }
    return libraries;
}

std::filesystem::path trace_library(int bits) {
    return worker_program(bits).replace_filename(fmt::format("cldoctor-trace-{}.dll", bits));
}

VariableChanges stand_in_variables(const std::vector<std::filesystem::path>& /*trace_libraries*/,
                                   const std::filesystem::path& /*program*/) {
    return {};
}

std::string tracing_obstacles() {
    return std::string("On Windows the only way in is a layer of the Khronos loader, from 2021 on. Wine's OpenCL.dll "
                       "has no layers.") +
           (is_privileged() ? " This process is elevated, and then the Khronos loader ignores OPENCL_LAYERS: trace "
                              "from an ordinary prompt."
                            : "");
}

} // namespace cldoctor::system
