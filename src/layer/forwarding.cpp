#include "layer/forwarding.hpp"

#include "layer/tracer.hpp"

namespace cldoctor::trace {
namespace {

[[gnu::noinline]] std::uint64_t pass_through(Entry entry, const ArgumentWords& arguments, Invoker invoke) {
    TracedCall call(entry, arguments, invoke);
    if (Tracer* const tracer = Tracer::current()) {
        tracer->trace(call);
    } else {
        call.pass_on();
    }
    return call.conclude();
}

#define CL_ENTRY(function, major, minor, facts, ...)                                                                   \
    CL_RESULT_OF(function) CL_API_CALL traced_##function(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {       \
        CL_PASS_TO(pass_through, function, __VA_ARGS__);                                                               \
    }
#include "opencl/entry_points.def"
#undef CL_ENTRY

} // namespace

Route route = Route::none;

const Functions& traced_functions() {
    static const Functions functions{
#define CL_ENTRY(function, ...) reinterpret_cast<void*>(&traced_##function),
#include "opencl/entry_points.def"
#undef CL_ENTRY
    };
    return functions;
}

} // namespace cldoctor::trace
