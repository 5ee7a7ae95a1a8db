// The specification sets no precision for normalised coordinates or for linear filtering. So coordinates keep an eighth
// of a pixel away from every border between pixels, and a filtered value may be off by a twentieth of its range.

#include <algorithm>
#include <cmath>

#include <CL/cl.h>
#include <fmt/core.h>

#include "uses.hpp"

namespace cldoctor::compiler {
namespace {

constexpr std::size_t image_reads = 96;
constexpr std::array<int, 3> image_sides{8, 4, 2};
constexpr Real filtering_error = 0.05L;
constexpr double unpacking_ulps = 3;

using Point = std::array<Real, 3>;

struct PixelType {
    cl_channel_type channel_type;
    Scalar stored;
    Scalar read;
    const char* function;
};

constexpr PixelType normalised_bytes{CL_UNORM_INT8, Scalar::u8, Scalar::f32, "read_imagef"};
constexpr std::array<PixelType, 5> other_pixel_types{{{CL_FLOAT, Scalar::f32, Scalar::f32, "read_imagef"},
                                                      {CL_HALF_FLOAT, Scalar::f16, Scalar::f32, "read_imagef"},
                                                      {CL_UNORM_INT16, Scalar::u16, Scalar::f32, "read_imagef"},
                                                      {CL_UNSIGNED_INT8, Scalar::u8, Scalar::u32, "read_imageui"},
                                                      {CL_SIGNED_INT16, Scalar::i16, Scalar::i32, "read_imagei"}}};

std::string sampler_text(const SamplerSettings& sampler) {
    constexpr std::array modes{"NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"};
    return fmt::format("CLK_NORMALIZED_COORDS_{} | CLK_ADDRESS_{} | CLK_FILTER_{}",
                       sampler.normalized ? "TRUE" : "FALSE", modes.at(sampler.addressing - CL_ADDRESS_NONE),
                       sampler.filter == CL_FILTER_LINEAR ? "LINEAR" : "NEAREST");
}

/// Reads of one image through one sampler.
struct ImageReading {
    PixelType pixels;
    SamplerSettings sampler;
    std::size_t dimensions = 2;
    bool sampler_in_source = false;

    [[nodiscard]] Value stored_at(std::size_t element) const {
        const auto noise = static_cast<Real>(element * 89 % 251);
        return Value::of(pixels.stored, pixels.stored == Scalar::u8    ? noise
                                        : pixels.stored == Scalar::u16 ? noise * 260
                                                                       : noise - 99);
    }

    /// The pixel that an index along an axis stands for, or nothing for the border.
    [[nodiscard]] std::optional<int> addressed(int index, int side) const {
        const int wrapped = (index % (2 * side) + 2 * side) % (2 * side);
        switch (sampler.addressing) {
        case CL_ADDRESS_REPEAT:
            return wrapped % side;
        case CL_ADDRESS_MIRRORED_REPEAT:
            return wrapped < side ? wrapped : 2 * side - 1 - wrapped;
        case CL_ADDRESS_CLAMP:
            return index >= 0 && index < side ? std::optional(index) : std::nullopt;
        default:
            return std::clamp(index, 0, side - 1);
        }
    }

    /// `element` is the index so far of the pixel, over the axes above those that remain.
    [[nodiscard]] Real sampled(const Point& point, std::size_t channel, std::size_t axes,
                               std::size_t element = 0) const {
        if (axes == 0) {
            const bool is_normalised = is_real(pixels.read) && !is_real(pixels.stored);
            return stored_at(4 * element + channel).real() / (is_normalised ? highest(pixels.stored) : 1);
        }
        const int side = image_sides.at(axes - 1);
        const auto at = [&](Real index) {
            const auto pixel = addressed(static_cast<int>(index), side);
            return pixel ? sampled(point, channel, axes - 1,
                                   element * static_cast<std::size_t>(side) + static_cast<std::size_t>(*pixel))
                         : 0;
        };
        const Real place = point.at(axes - 1);
        const Real below = std::floor(place - 0.5L);
        const Real share = place - 0.5L - below;
        return sampler.filter == CL_FILTER_NEAREST ? at(std::floor(place))
                                                   : (1 - share) * at(below) + share * at(below + 1);
    }

    /// In pixels. Without an addressing mode, all that is read must lie inside the image.
    [[nodiscard]] Point point_of(std::size_t item) const {
        Point point{};
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            const auto side = static_cast<std::size_t>(image_sides.at(axis));
            const auto quarters = [&](std::size_t pixels_wide) {
                return static_cast<Real>((item * (7 + 6 * axis) + item / 8 * axis) % (4 * pixels_wide)) / 4 + 0.125L;
            };
            point.at(axis) = sampler.addressing == CL_ADDRESS_NONE ? quarters(side - 1) + 0.5L
                                                                   : quarters(3 * side) - static_cast<Real>(side);
        }
        return point;
    }

    [[nodiscard]] std::string source() const {
        return fmt::format(
            "{0}kernel void work(global {1} *out, global const float4 *in, read_only image{2}d_t image{3}) {{\n"
            "  out[get_global_id(0)] = {4}(image, sampler, in[get_global_id(0)]{5});\n}}\n",
            sampler_in_source ? "constant sampler_t sampler = " + sampler_text(sampler) + ";\n" : "",
            type_name(pixels.read, 4), dimensions, sampler_in_source ? "" : ", sampler_t sampler", pixels.function,
            dimensions == 2 ? ".xy" : "");
    }

    [[nodiscard]] LaunchArgument image() const {
        const std::size_t depth = dimensions == 3 ? image_sides[2] : 0;
        LaunchArgument made{.kind = ArgumentKind::image,
                            .image = {CL_RGBA, pixels.channel_type, image_sides[0], image_sides[1], depth},
                            .access = KernelAccess::read_only};
        const std::size_t elements = 4 * made.image.width * made.image.height * std::max<std::size_t>(depth, 1);
        made.bytes.resize(elements * size_of(pixels.stored));
        for (std::size_t element = 0; element < elements; ++element) {
            stored_at(element).write(made.bytes, element * size_of(pixels.stored));
        }
        return made;
    }
};

KernelTest test_of_reading(const DeviceClaims& claims, const ImageReading& reading) {
    const Scalar type = reading.pixels.read;
    std::string coordinates(16 * image_reads, '\0');
    Strings places;
    KernelTest test{.construct = fmt::format("{} with {}", reading.pixels.function, sampler_text(reading.sampler))};
    for (std::uint32_t item = 0; item < image_reads; ++item) {
        const Point point = reading.point_of(item);
        Strings given;
        for (std::size_t axis = 0; axis < reading.dimensions; ++axis) {
            const Value coordinate =
                Value::of(Scalar::f32, point.at(axis) / (reading.sampler.normalized ? image_sides.at(axis) : 1));
            coordinate.write(coordinates, 16 * item + 4 * axis);
            given.push_back(coordinate.text());
        }
        places.push_back(join(given, ", "));
        for (std::uint32_t channel = 0; channel < 4; ++channel) {
            const Real exact = reading.sampled(point, channel, reading.dimensions);
            test.expectations.push_back({16 * item + 4 * channel, type,
                                         !is_real(type) ? exactly(Value::of(type, exact))
                                         : reading.sampler.filter == CL_FILTER_LINEAR
                                             ? within(claims, type, exact, filtering_error)
                                             : within_ulps(claims, type, exact, unpacking_ulps)});
        }
    }
    test.place_at = [=](std::size_t index) { return fmt::format("channel {} at ({})", index % 4, places[index / 4]); };
    test.launch = {.source = reading.source(),
                   .global_size = {image_reads},
                   .arguments = {{.bytes = std::string(16 * image_reads, unwritten_byte), .read_back = true},
                                 {.bytes = coordinates},
                                 reading.image()}};
    if (!reading.sampler_in_source) {
        test.launch.arguments.push_back({.kind = ArgumentKind::sampler, .sampler = reading.sampler});
    }
    return test;
}

std::vector<SamplerSettings> every_sampler() {
    std::vector<SamplerSettings> samplers;
    for (const cl_filter_mode filter : {cl_filter_mode{CL_FILTER_NEAREST}, cl_filter_mode{CL_FILTER_LINEAR}}) {
        for (cl_addressing_mode addressing = CL_ADDRESS_NONE; addressing <= CL_ADDRESS_MIRRORED_REPEAT; ++addressing) {
            if (addressing < CL_ADDRESS_REPEAT) {
                samplers.push_back({false, addressing, filter});
            }
            samplers.push_back({true, addressing, filter});
        }
    }
    return samplers;
}

KernelTest switch_among_images() {
    const ImageReading reading{other_pixel_types[3]};
    std::vector<std::uint32_t> answer(8);
    for (std::size_t item = 0; item < answer.size(); ++item) {
        answer[item] = input_word(item) % 3 == 0 ? static_cast<std::uint32_t>(reading.stored_at(4 * item).bits) : 9;
    }
    KernelTest test = test_of_words(
        "a switch among images",
        R"(constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
kernel void work(global uint *out, global const uint *in, read_only image2d_t one, read_only image2d_t other) {
  int2 place = (int2)(get_global_id(0), 0);
  switch (in[place.x] % 3) {
  case 0: out[place.x] = read_imageui(one, sampler, place).x; break;
  default: out[place.x] = read_imageui(other, sampler, place).x;
  }
}
)",
        answer.size(), answer.size(), answer);
    test.launch.arguments.insert(test.launch.arguments.end(), 2, reading.image());
    std::ranges::fill(test.launch.arguments.back().bytes, 9);
    return test;
}

} // namespace

COMPILER_PROBE("builtin.image-reads", Tier::full, "read_image gives the right pixels with every sampler",
               "Image Addressing and Filtering", "kernels that read images in this way") {
    need(claims.images, "images");
    Tests tests{switch_among_images()};
    const std::vector<SamplerSettings> samplers = every_sampler();
    for (std::size_t dimensions = 2; dimensions <= (claims.embedded ? 2U : 3U); ++dimensions) {
        for (const SamplerSettings& sampler : samplers) {
            tests.push_back(test_of_reading(claims, {normalised_bytes, sampler, dimensions}));
        }
    }
    for (const PixelType& pixels : other_pixel_types) {
        for (const SamplerSettings& sampler : {samplers[2], samplers[4]}) {
            tests.push_back(test_of_reading(claims, {pixels, sampler}));
        }
    }
    for (const SamplerSettings& sampler : {samplers[4], samplers[6], samplers[10], samplers[15]}) {
        tests.push_back(test_of_reading(claims, {normalised_bytes, sampler, 2, true}));
    }
    return tests;
}

} // namespace cldoctor::compiler
