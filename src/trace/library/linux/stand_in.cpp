// The way in where the loader has no layers: programs get this library under the loader's name, and it opens the real
// one.

#include <cstdio>

#include "system/library.hpp"
#include "system/process.hpp"
#include "trace/library/passage.hpp"

namespace cldoctor::trace {
namespace {

const system::Library& real_loader() {
    static const system::Library& loader = *[] {
        const std::string path = system::variable(loader_variable + std::to_string(sizeof(void*) * 8)).value_or("");
        is_stand_in = true;
        auto* const opened = new system::Library(path, system::Binding::lazy);
        if (path.empty() || !opened->loaded()) {
            (void)std::fputs(
                ("cldoctor: cannot open the OpenCL loader \"" + path + "\" " + opened->error() + "\n").c_str(), stderr);
            std::_Exit(127);
        }
        for (std::size_t index = 0; index < call_count; ++index) {
            const EntryInfo& info = info_of(static_cast<Entry>(index));
            reinterpret_cast<void**>(&next)[info.slot] = opened->symbol(info.name.data());
        }
        Tracer::announce(path, true);
        return opened;
    }();
    return loader;
}

} // namespace
} // namespace cldoctor::trace

#define CL_ENTRY(function, major, minor, ...)                                                                          \
    extern "C" __attribute__((visibility("default"))) CL_RESULT_OF(function)                                           \
        function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {                                               \
        cldoctor::trace::real_loader();                                                                                \
        return cldoctor::trace::pass(cldoctor::Entry::function, CL_NEXT(function), __VA_ARGS__);                       \
    }
#include "cl/entry_points.def"
#undef CL_ENTRY

// Loaders also export these. They are passed on untraced, with more words than any of them takes.
#define CL_ENTRY(function, major, minor)                                                                               \
    extern "C" __attribute__((visibility("default"))) std::uintptr_t untraced_##function(                              \
        std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d, std::uintptr_t e, std::uintptr_t f,    \
        std::uintptr_t g, std::uintptr_t h, std::uintptr_t i) __asm__(#function);                                      \
    std::uintptr_t untraced_##function(std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d,         \
                                       std::uintptr_t e, std::uintptr_t f, std::uintptr_t g, std::uintptr_t h,         \
                                       std::uintptr_t i) {                                                             \
        return reinterpret_cast<decltype(&untraced_##function)>(cldoctor::trace::real_loader().symbol(#function))(     \
            a, b, c, d, e, f, g, h, i);                                                                                \
    }
#include "trace/library/linux/untraced.def"
#undef CL_ENTRY
