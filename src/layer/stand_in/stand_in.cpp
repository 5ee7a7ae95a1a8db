// The way in where the loader has no layers: programs get this library under the loader's name. It is a file of its
// own, or the trace library would answer to that name in every process that has it as a layer.

#include "layer/stand_in_support.hpp"
#include "opencl/signature.hpp"

#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    extern "C" __attribute__((visibility("default"))) CL_RESULT_OF(function)                                           \
        function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {                                               \
        void* const callee = cldoctor_stand_in_functions()[static_cast<std::size_t>(cldoctor::Entry::function)];       \
        return reinterpret_cast<decltype(&::function)>(callee)(__VA_ARGS__);                                           \
    }
#include "opencl/entry_points.def"
#include "opencl/sharing_entry_points.def"
#undef CL_ENTRY

// Loaders also export these. They are passed on untraced, with more words than any of them takes.
#define CL_ENTRY(function, major, minor)                                                                               \
    extern "C" __attribute__((visibility("default"))) std::uintptr_t untraced_##function(                              \
        std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d, std::uintptr_t e, std::uintptr_t f,    \
        std::uintptr_t g, std::uintptr_t h, std::uintptr_t i) __asm__(#function);                                      \
    std::uintptr_t untraced_##function(std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d,         \
                                       std::uintptr_t e, std::uintptr_t f, std::uintptr_t g, std::uintptr_t h,         \
                                       std::uintptr_t i) {                                                             \
        return reinterpret_cast<decltype(&untraced_##function)>(cldoctor_loader_symbol(#function))(a, b, c, d, e, f,   \
                                                                                                   g, h, i);           \
    }
#include "layer/stand_in/untraced.def"
#undef CL_ENTRY
