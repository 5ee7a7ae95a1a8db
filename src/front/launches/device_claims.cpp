#include "front/launches/device_claims.hpp"

#include <charconv>

#include <boost/algorithm/string/erase.hpp>

#include "opencl/version.hpp"

namespace cldoctor::compiler {
namespace {

std::size_t size_in(const std::string& text) {
    std::size_t size = 0;
    std::from_chars(text.data(), text.data() + text.size(), size);
    return size;
}

} // namespace

bool DeviceClaims::fits(const std::vector<std::size_t>& local_size) const {
    std::size_t items = 1;
    for (std::size_t axis = 0; axis < local_size.size(); ++axis) {
        if (axis >= largest_sizes.size() || local_size[axis] > largest_sizes[axis]) {
            return false;
        }
        items *= local_size[axis];
    }
    return items <= largest_group;
}

DeviceClaims claims_of(const Device& device) {
    const auto value = [&](const char* name) { return property_value(device.properties, name); };
    const Strings single = value("CL_DEVICE_SINGLE_FP_CONFIG").items;
    // "OpenCL C 1.2". A device of OpenCL 1.0 has no such property.
    const int language =
        parse_version(boost::erase_first_copy(value("CL_DEVICE_OPENCL_C_VERSION").text(), "C ")).value_or(10);
    DeviceClaims claims{.compiler = value("CL_DEVICE_COMPILER_AVAILABLE").text() != "false",
                        .little_endian = value("CL_DEVICE_ENDIAN_LITTLE").text() != "false",
                        .embedded = value("CL_DEVICE_PROFILE").text() == "EMBEDDED_PROFILE",
                        .images = value("CL_DEVICE_IMAGE_SUPPORT").text() == "true",
                        .denormals = includes(single, "CL_FP_DENORM"),
                        .infinities = includes(single, "CL_FP_INF_NAN"),
                        .rounds_to_nearest = includes(single, "CL_FP_ROUND_TO_NEAREST"),
                        .exact_division = includes(single, "CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT"),
                        .address_bits = value("CL_DEVICE_ADDRESS_BITS").text() == "32" ? 32 : 64,
                        .language = std::min(language, 12),
                        .newest_language = language >= 20 ? 20 : 0,
                        .features = value("CL_DEVICE_EXTENSIONS").items,
                        .local_memory = size_in(value("CL_DEVICE_LOCAL_MEM_SIZE").text()),
                        .largest_buffer = size_in(value("CL_DEVICE_MAX_MEM_ALLOC_SIZE").text()),
                        .largest_group = size_in(value("CL_DEVICE_MAX_WORK_GROUP_SIZE").text()),
                        .largest_sizes = {}};
    for (const std::string& size : value("CL_DEVICE_MAX_WORK_ITEM_SIZES").items) {
        claims.largest_sizes.push_back(size_in(size));
    }
    for (const std::string& feature : value("CL_DEVICE_OPENCL_C_FEATURES").items) {
        claims.features.push_back(feature.substr(0, feature.find(' ')));
    }
    if (includes(value("CL_DEVICE_OPENCL_C_ALL_VERSIONS").items, "OpenCL C 3.0.0")) {
        claims.newest_language = 30;
    }
    claims.longs = !claims.embedded || claims.has("cles_khr_int64");
    claims.doubles = claims.has("cl_khr_fp64");
    return claims;
}

std::string language_option(int version) { return "-cl-std=CL" + version_text(version); }

} // namespace cldoctor::compiler
