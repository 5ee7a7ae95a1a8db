// The way in through a loader that has layers.

#include <cstring>

#include <boost/config.hpp>

#include "system/library.hpp"
#include "trace/library/passage.hpp"

namespace cldoctor::trace {

bool is_stand_in = false;

namespace {

constexpr cl_uint api_version_query = 0x4240;
constexpr cl_uint api_version = 100;

cl_int begin_layer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                   const cl_icd_dispatch** table_out) {
    // Entries that are null are passed through by the loader.
    static std::array<void*, 512> table{};
    static bool begun = false;
    *entries_out = std::min(entries, static_cast<cl_uint>(table.size()));
    *table_out = reinterpret_cast<const cl_icd_dispatch*>(table.data());
    if (is_stand_in || std::exchange(begun, true)) {
        static const decltype(table) passive{};
        *table_out = reinterpret_cast<const cl_icd_dispatch*>(passive.data());
        return CL_SUCCESS;
    }
    std::memcpy(&next, target, std::min(sizeof(next), entries * sizeof(void*)));
    // The first layer is given the loader's own table.
    Tracer::announce(system::library_at(reinterpret_cast<const void*>(next.clGetPlatformIDs)), false);
#define CL_ENTRY(function, major, minor, ...)                                                                          \
    struct Layer_##function {                                                                                          \
        static CL_RESULT_OF(function) CL_API_CALL call(CL_FOR_PARAMETERS(CL_DECLARE, function, __VA_ARGS__)) {         \
            return pass(Entry::function, CL_NEXT(function), __VA_ARGS__);                                              \
        }                                                                                                              \
    };                                                                                                                 \
    table.at(info_of(Entry::function).slot) = reinterpret_cast<void*>(&Layer_##function::call);
#include "cl/entry_points.def"
#undef CL_ENTRY
    return CL_SUCCESS;
}

} // namespace
} // namespace cldoctor::trace

extern "C" {

BOOST_SYMBOL_EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_uint name, std::size_t size, void* value,
                                                      std::size_t* size_out) {
    if (name != cldoctor::trace::api_version_query || (value != nullptr && size < sizeof(cl_uint))) {
        return CL_INVALID_VALUE;
    }
    if (value != nullptr) {
        *static_cast<cl_uint*>(value) = cldoctor::trace::api_version;
    }
    if (size_out != nullptr) {
        *size_out = sizeof(cl_uint);
    }
    return CL_SUCCESS;
}

BOOST_SYMBOL_EXPORT cl_int CL_API_CALL clInitLayer(cl_uint entries, const cl_icd_dispatch* target, cl_uint* entries_out,
                                                   const cl_icd_dispatch** table_out) {
    return cldoctor::trace::begin_layer(entries, target, entries_out, table_out);
}

BOOST_SYMBOL_EXPORT cl_int CL_API_CALL clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch* target,
                                                                 cl_uint* entries_out,
                                                                 const cl_icd_dispatch** table_out,
                                                                 const void* /*properties*/) {
    return cldoctor::trace::begin_layer(entries, target, entries_out, table_out);
}
}
