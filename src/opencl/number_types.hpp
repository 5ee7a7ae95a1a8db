#pragma once

// The scalar types of OpenCL C, for the programs that have no model of a kernel.

#include <algorithm>
#include <array>
#include <string_view>

#include <CL/cl.h>

namespace cldoctor {

struct NumberType {
    std::string_view name;
    std::size_t size = 0;
    char kind = 'u'; ///< Or 'i' or 'f', as in NumPy.
};

/// Null if there is none.
inline const NumberType* number_type_named(std::string_view name) {
    static constexpr std::array<NumberType, 11> all{{{"char", 1, 'i'},
                                                     {"uchar", 1, 'u'},
                                                     {"short", 2, 'i'},
                                                     {"ushort", 2, 'u'},
                                                     {"int", 4, 'i'},
                                                     {"uint", 4, 'u'},
                                                     {"long", 8, 'i'},
                                                     {"ulong", 8, 'u'},
                                                     {"half", 2, 'f'},
                                                     {"float", 4, 'f'},
                                                     {"double", 8, 'f'}}};
    const auto* const found = std::ranges::find(all, name, &NumberType::name);
    return found != all.end() ? found : nullptr;
}

/// The type that an image's channels are stored as. Packed ones count as bytes.
constexpr std::string_view number_of_channels(cl_channel_type type) {
    switch (type) {
    case CL_SNORM_INT8:
    case CL_SIGNED_INT8:
        return "char";
    case CL_SNORM_INT16:
    case CL_SIGNED_INT16:
        return "short";
    case CL_UNORM_INT16:
    case CL_UNSIGNED_INT16:
        return "ushort";
    case CL_SIGNED_INT32:
        return "int";
    case CL_UNSIGNED_INT32:
        return "uint";
    case CL_HALF_FLOAT:
        return "half";
    case CL_FLOAT:
        return "float";
    default:
        return "uchar";
    }
}

} // namespace cldoctor
