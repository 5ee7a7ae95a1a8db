#include "layer/script_line.hpp"

#include <array>

#include <dlfcn.h>
#include <sys/mman.h>

#include "system/linux/descriptor.hpp"
#include "text/text.hpp"

namespace cldoctor::trace {
namespace {

/// These are what Python's faulthandler calls from a signal handler. They need no lock and allocate nothing, and a
/// thread's own frames stand still while it is in a call.
struct Python {
    template <class Function> static Function find(const char* name) {
        return reinterpret_cast<Function>(dlsym(RTLD_DEFAULT, name));
    }

    int (*is_initialised)() = find<int (*)()>("Py_IsInitialized");
    void* (*thread_state)() = find<void* (*)()>("PyGILState_GetThisThreadState");
    void (*dump_traceback)(int, void*) = find<void (*)(int, void*)>("_Py_DumpTraceback");
};

const Python& python() {
    static const Python functions;
    return functions;
}

} // namespace

bool runs_python() {
    return python().is_initialised != nullptr && python().thread_state != nullptr && python().dump_traceback != nullptr;
}

std::string python_line() {
    void* const thread = python().is_initialised() != 0 ? python().thread_state() : nullptr;
    const system::Descriptor file(thread != nullptr ? memfd_create("cldoctor-traceback", MFD_CLOEXEC) : -1);
    if (file.get() < 0) {
        return "";
    }
    python().dump_traceback(file.get(), thread);
    std::string text(16384, '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0)));
    // Each frame is: File "name", line 12 in function
    for (const std::string& line : split(text, "\n")) {
        const std::size_t name = line.find('"') + 1;
        const std::size_t number = line.rfind("\", line ");
        const std::size_t function = line.find(" in ", number);
        if (function != std::string::npos && name < number && !contains(line, "-packages/") &&
            (line[name] != '<' || line.compare(name, 8, "<string>") == 0)) {
            return line.substr(name, number - name) + "\n" + line.substr(number + 8, function - number - 8) + "\n" +
                   line.substr(function + 4);
        }
    }
    return "";
}

} // namespace cldoctor::trace
