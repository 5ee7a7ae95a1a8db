#pragma once

#include "front/launches/values.hpp"
#include "model/installation.hpp"

namespace cldoctor::compiler {

/// What a device says that its compiler can do. Kernels use no more, and are judged by it.
struct DeviceClaims {
    bool compiler = true;
    bool little_endian = true;
    bool embedded = false;
    bool longs = true;
    bool doubles = false;
    bool images = false;
    bool denormals = false; ///< With the next three, of single precision. Double precision always has them.
    bool infinities = true;
    bool rounds_to_nearest = true;
    bool exact_division = false;
    int address_bits = 64;
    int language = 12;       ///< The version of OpenCL C that applies with no -cl-std.
    int newest_language = 0; ///< 20 or 30, if it has one of those.
    Strings features;        ///< Its extensions and optional features of the language.
    std::uint64_t local_memory = 0;
    std::uint64_t largest_buffer = 0;
    std::size_t largest_group = 64;
    std::vector<std::size_t> largest_sizes{64, 64, 64};

    [[nodiscard]] bool has(Scalar type) const { return type == Scalar::f64 ? doubles : longs || size_of(type) < 8; }
    [[nodiscard]] bool has(const std::string& feature) const { return includes(features, feature); }
    [[nodiscard]] bool flushes(Scalar type) const {
        return type == Scalar::f32 ? !denormals : type == Scalar::f16 && embedded;
    }
    [[nodiscard]] bool fits(const std::vector<std::size_t>& local_size) const;
};

DeviceClaims claims_of(const Device& device);

/// "-cl-std=CL1.2".
std::string language_option(int version);

} // namespace cldoctor::compiler
