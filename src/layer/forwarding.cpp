#include "layer/forwarding.hpp"

#include "layer/tracer.hpp"
#include "system/library.hpp"

namespace cldoctor::trace {
namespace {

/// How many drivers' versions of one fetched function can be traced.
constexpr std::size_t most_versions = 4;

std::array<std::array<std::atomic<void*>, most_versions>, call_count> fetched_versions{};

[[gnu::noinline]] std::uint64_t pass_to(void* fetched, Entry entry, const ArgumentWords& arguments, Invoker invoke) {
    TracedCall call(entry, arguments, invoke, fetched);
    if (Tracer* const tracer = Tracer::current()) {
        tracer->trace(call);
    } else {
        call.pass_on();
    }
    return call.conclude();
}

/// The version `most_versions` is the one in `next`.
template <std::size_t version>
[[gnu::always_inline]] inline std::uint64_t pass_through(Entry entry, const ArgumentWords& arguments, Invoker invoke) {
    if constexpr (version == most_versions) {
        return pass_to(nullptr, entry, arguments, invoke);
    } else {
        return pass_to(fetched_versions[static_cast<std::size_t>(entry)][version], entry, arguments, invoke);
    }
}

#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    template <std::size_t version>                                                                                     \
    CL_RESULT_OF(function)                                                                                             \
    CL_API_CALL traced_##function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {                              \
        CL_PASS_TO(pass_through<version>, function, __VA_ARGS__);                                                      \
    }
#include "opencl/all_entry_points.def"
#undef CL_ENTRY

template <std::size_t version> void* traced_version(Entry entry) {
    switch (entry) {
#define CL_ENTRY(function, ...)                                                                                        \
    case Entry::function:                                                                                              \
        return reinterpret_cast<void*>(&traced_##function<version>);
#include "opencl/fetched_entry_points.def"
#include "opencl/sharing_entry_points.def"
#undef CL_ENTRY
    default:
        return nullptr;
    }
}

} // namespace

Route route = Route::none;

const Functions& traced_functions() {
    static const Functions functions{
#define CL_ENTRY(function, ...) reinterpret_cast<void*>(&traced_##function<most_versions>),
#include "opencl/entry_points.def"
#include "opencl/sharing_entry_points.def"
#undef CL_ENTRY
    };
    return functions;
}

void* traced_in_place_of(void* fetched, Entry entry) {
    // A loader's own function leads into the layer anyway.
    const bool is_of_loader = system::is_loader_file(system::library_at(fetched));
    if (static_cast<std::size_t>(entry) < core_call_count ||
        (static_cast<std::size_t>(entry) < slot_call_count && route == Route::layer && is_of_loader)) {
        return fetched;
    }
    constexpr std::array versions{traced_version<0>, traced_version<1>, traced_version<2>, traced_version<3>};
    static_assert(versions.size() == most_versions);
    for (std::size_t version = 0; version < most_versions; ++version) {
        void* known = nullptr;
        if (fetched_versions.at(static_cast<std::size_t>(entry))[version].compare_exchange_strong(known, fetched) ||
            known == fetched) {
            return versions[version](entry);
        }
    }
    return nullptr;
}

} // namespace cldoctor::trace
