// Exceptions and stacks, inside the process that has them. Nothing here may take a lock that a driver could hold.

#include <csignal>
#include <cstdio>

#include "system/supervision.hpp"
#include "system/tracing.hpp"
#include "system/windows/win32.hpp"

#include <psapi.h>
#include <tlhelp32.h>

namespace cldoctor::system {
namespace {

constexpr DWORD missing_delayed_module = 0xC06D007E;
constexpr DWORD aborted = 0xC0000409;

CrashRecord* own_record = nullptr;
bool in_worker = false;
std::atomic<DWORD> last_code{0};
std::atomic<std::uintptr_t> last_place{0};

bool read_own(std::uintptr_t address, void* target, std::size_t size) {
    return ReadProcessMemory(GetCurrentProcess(), reinterpret_cast<void*>(address), target, size, nullptr) != FALSE;
}

/// A return address is past its call, and may belong to the next function, so the dump has the byte before it.
void unwind(CONTEXT context, StackDump& dump) {
    std::uint32_t depth = 0;
#ifdef _WIN64
    for (DWORD64 top = 0;
         depth < dump.frames.size() && (context.Rip != 0 || depth == 0) && read_own(context.Rsp, &top, sizeof(top));) {
        dump.frames[depth] = depth == 0 ? context.Rip : context.Rip - 1;
        ++depth;
        DWORD64 base = 0;
        void* data = nullptr;
        if (auto* function = RtlLookupFunctionEntry(context.Rip, &base, nullptr)) {
            RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, context.Rip, function, &context, &data, &top, nullptr);
        } else {
            context.Rip = top;
            context.Rsp += sizeof(top);
        }
    }
#else
    dump.frames[depth++] = context.Eip;
    for (std::array<DWORD, 2> frame{context.Ebp};
         depth < dump.frames.size() && read_own(frame[0], frame.data(), sizeof(frame)) && frame[1] != 0;) {
        dump.frames[depth++] = frame[1] - 1;
    }
#endif
    dump.depth = depth;
}

/// In the form of Linux's maps file, which the front reads on both systems.
void list_modules(FaultDump& dump) {
    static std::array<HMODULE, 1024> modules;
    static std::array<wchar_t, 1024> path;
    static std::array<char, 3072> name;
    DWORD bytes = 0;
    std::size_t size = 0;
    EnumProcessModules(GetCurrentProcess(), modules.data(), sizeof(modules), &bytes);
    for (std::size_t index = 0;
         index < std::min<std::size_t>(modules.size(), bytes / sizeof(HMODULE)) && size + 4096 < dump.modules.size();
         ++index) {
        MODULEINFO module{};
        GetModuleInformation(GetCurrentProcess(), modules[index], &module, sizeof(module));
        GetModuleFileNameW(modules[index], path.data(), static_cast<DWORD>(path.size()));
        WideCharToMultiByte(CP_UTF8, 0, path.data(), -1, name.data(), static_cast<int>(name.size()), nullptr, nullptr);
        const unsigned long long start = reinterpret_cast<std::uintptr_t>(module.lpBaseOfDll);
        size += static_cast<std::size_t>(std::snprintf(&dump.modules[size], 4096, "%llx-%llx r 0 0 0 %s\n", start,
                                                       start + module.SizeOfImage, name.data()));
    }
    dump.modules_size = static_cast<std::uint32_t>(size);
}

void dump_exception(DWORD code, const CONTEXT& context, const EXCEPTION_RECORD* record) {
    static std::atomic_flag dumping;
    if (dumping.test_and_set()) {
        return;
    }
    FaultDump& dump = own_record->fault;
    dump.signal = code;
    dump.has_address = record != nullptr && code == EXCEPTION_ACCESS_VIOLATION ? 1 : 0;
    dump.address = dump.has_address != 0 ? record->ExceptionInformation[1] : 0;
    dump.stack.thread = GetCurrentThreadId();
    list_modules(dump);
    unwind(context, dump.stack);
    dump.instruction = dump.stack.frames[0];
    dump.taken = 1;
    dumping.clear();
}

void dump_here(DWORD code) {
    CONTEXT context{};
    RtlCaptureContext(&context);
    dump_exception(code, context, nullptr);
}

/// Sees each exception before any handler does, since a driver may replace the last filter. The dump counts only if
/// the process then ends with that code.
LONG WINAPI see_exception(EXCEPTION_POINTERS* pointers) {
    const EXCEPTION_RECORD& record = *pointers->ExceptionRecord;
    if (record.ExceptionCode >> 28 != 0xC) {
        return EXCEPTION_CONTINUE_SEARCH;
    }
    last_code = record.ExceptionCode;
    last_place = reinterpret_cast<std::uintptr_t>(record.ExceptionAddress);
    // Its parameter is a DelayLoadInfo, whose fourth word is the module's name.
    std::array<const char*, 4> info{};
    if (in_worker && record.ExceptionCode == missing_delayed_module && record.NumberParameters > 0 &&
        read_own(record.ExceptionInformation[0], info.data(), sizeof(info))) {
        (void)std::fprintf(stderr, "The delay-loaded module %s was not found.\n", info[3]);
    }
    dump_exception(record.ExceptionCode, *pointers->ContextRecord, &record);
    return EXCEPTION_CONTINUE_SEARCH;
}

LONG WINAPI end_with_exception(EXCEPTION_POINTERS* pointers) {
    dump_exception(pointers->ExceptionRecord->ExceptionCode, *pointers->ContextRecord, pointers->ExceptionRecord);
    TerminateProcess(GetCurrentProcess(), pointers->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

DWORD WINAPI sample_when_asked(void* started) {
    SetEvent(started);
    while (own_record->threads[0].thread != stacks_wanted) {
        Sleep(20);
    }
    list_modules(own_record->fault);
    const Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
    THREADENTRY32 entry{sizeof(entry)};
    std::size_t slot = 0;
    for (BOOL more = Thread32First(snapshot.get(), &entry); more != FALSE && slot + 1 < own_record->threads.size();
         more = Thread32Next(snapshot.get(), &entry)) {
        if (entry.th32OwnerProcessID == GetCurrentProcessId() && entry.th32ThreadID != GetCurrentThreadId()) {
            StackDump& dump = own_record->threads[slot++];
            dump.thread = entry.th32ThreadID;
            const Handle thread(OpenThread(THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT, FALSE, entry.th32ThreadID));
            CONTEXT context{};
            context.ContextFlags = CONTEXT_FULL;
            if (SuspendThread(thread.get()) != ~DWORD{0} && GetThreadContext(thread.get(), &context) != FALSE) {
                unwind(context, dump);
            }
        }
    }
    own_record->threads.back().depth = 1;
    return 0;
}

} // namespace

std::string take_last_exception() {
    const std::string name = exception_name(last_code.exchange(0));
    const CodePlace place = locate_code(last_place);
    return name.empty() || place.library.empty() ? name : name + " in " + file_name(place.library);
}

// The front's job object ends the worker and all that it starts, however the front itself ends.
void start_reaper(CrashRecord& crash_record, const std::string& /*scratch*/) {
    (void)std::setvbuf(stdout, nullptr, _IONBF, 0);
    (void)std::setvbuf(stderr, nullptr, _IONBF, 0);
    crash_record.process = GetCurrentThreadId();
}

void capture_faults(CrashRecord& crash_record) {
    own_record = &crash_record;
    in_worker = true;
    AddVectoredExceptionHandler(1, see_exception);
    guard_this_thread();
    reclaim_fault_handlers();
    (void)std::atexit([] { dump_here(0); });
    // It must be running before any DllMain can hang, since no thread starts during one.
    const Handle started(CreateEventW(nullptr, FALSE, FALSE, nullptr));
    const Handle sampler(CreateThread(nullptr, 0, sample_when_asked, started.get(), 0, nullptr));
    WaitForSingleObject(started.get(), 5000);
}

void witness_faults(CrashRecord& crash_record) {
    own_record = &crash_record;
    // The handler must outlast a loader that frees its layers.
    HMODULE own_module = nullptr;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<LPCWSTR>(&own_record), &own_module);
    AddVectoredExceptionHandler(1, see_exception);
}

void reclaim_fault_handlers() {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    _set_error_mode(_OUT_TO_STDERR);
    SetUnhandledExceptionFilter(end_with_exception);
    (void)std::signal(SIGABRT, [](int) {
        dump_here(aborted);
        TerminateProcess(GetCurrentProcess(), aborted);
    });
}

void guard_this_thread() {
    ULONG room = 64 * 1024;
    SetThreadStackGuarantee(&room);
}

} // namespace cldoctor::system
