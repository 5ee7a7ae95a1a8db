#include "front/judging/soundness.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include "front/judging/comparison.hpp"

namespace cldoctor::verify {
namespace {

// docs/verify.md states these.
constexpr std::size_t most_saved_items = 1024;
constexpr std::size_t most_saved_answers = 64;
constexpr std::size_t longest_saved_name = 1024;
constexpr std::size_t longest_file_name = 255;
/// Compilers of C++ mangle a kernel's types into its name.
constexpr std::size_t longest_kernel_name = 4096;
constexpr std::size_t longest_options = std::size_t{1} << 16;
constexpr std::size_t largest_value = std::size_t{1} << 16;
constexpr std::size_t most_local_memory = std::size_t{1} << 30;
constexpr std::size_t most_work_items = std::size_t{1} << 40;
constexpr std::size_t longest_side = std::size_t{1} << 20;

/// Throws unless it holds.
void require(bool holds, const std::string& otherwise, const std::string& file = "") {
    if (!holds) {
        throw UnsoundLaunch(otherwise, file);
    }
}

void check_length(const std::string& text, const char* what, std::size_t longest = longest_saved_name) {
    require(text.size() <= longest, fmt::format("{} has {} bytes, and the limit is {}", what, text.size(), longest));
    require(text.find('\0') == std::string::npos, fmt::format("{} holds a null byte", what));
}

void check_count(std::size_t count, const char* what, std::size_t most = most_saved_items) {
    require(count <= most, fmt::format("it has {} {}, and the limit is {}", count, what, most));
}

std::size_t pixel_size(const ImageShape& image) {
    static const std::map<std::uint32_t, std::size_t> packed{
        {CL_UNORM_SHORT_565, 2}, {CL_UNORM_SHORT_555, 2}, {CL_UNORM_INT_101010, 4}, {CL_UNORM_INT_101010_2, 4}};
    static const std::map<std::uint32_t, std::size_t> channels{
        {CL_R, 1},  {CL_A, 1},  {CL_INTENSITY, 1}, {CL_LUMINANCE, 1}, {CL_DEPTH, 1}, {CL_RG, 2},
        {CL_RA, 2}, {CL_Rx, 2}, {CL_RGB, 3},       {CL_RGx, 3},       {CL_sRGB, 3}};
    return packed.contains(image.channel_type)
               ? packed.at(image.channel_type)
               : size_of(channel_scalar(image.channel_type)) *
                     (channels.contains(image.channel_order) ? channels.at(image.channel_order) : 4);
}

bool has_sides_of_its_type(const ImageShape& image) {
    // Whether it has a height, and layers. Only type 0 can have a depth.
    static const std::map<std::uint32_t, std::pair<bool, bool>> sides{{0, {true, false}},
                                                                      {CL_MEM_OBJECT_IMAGE1D, {false, false}},
                                                                      {CL_MEM_OBJECT_IMAGE1D_BUFFER, {false, false}},
                                                                      {CL_MEM_OBJECT_IMAGE1D_ARRAY, {false, true}},
                                                                      {CL_MEM_OBJECT_IMAGE2D_ARRAY, {true, true}}};
    return sides.contains(image.type) && sides.at(image.type) == std::pair(image.height != 0, image.layers != 0) &&
           (image.depth == 0 || image.type == 0) && std::max({image.height, image.depth, image.layers}) <= longest_side;
}

void check_argument(const Launch& launch, const Launch& names, std::size_t index) {
    const LaunchArgument& argument = launch.arguments[index];
    const std::string name = fmt::format("argument {}", index);
    const bool is_buffer = argument.kind == ArgumentKind::buffer;
    const bool is_memory = is_buffer || argument.kind == ArgumentKind::image;
    require(!argument.shares || (is_memory && *argument.shares < index && !launch.arguments[*argument.shares].shares &&
                                 launch.arguments[*argument.shares].kind == argument.kind),
            name + " shares the memory of no earlier argument");
    const std::size_t size = launch.arguments[argument.shares.value_or(index)].bytes.size();
    const std::string& file = names.arguments[argument.shares.value_or(index)].bytes;
    const bool has_contents = is_memory || argument.kind == ArgumentKind::value;
    require(size > 0 || !has_contents, name + " has no contents", file);
    require(argument.bytes.empty() || (has_contents && !argument.shares), name + " can have no contents of its own");
    require(!argument.read_back || (is_memory && !argument.shares), name + " has no memory to read back");
    require(is_buffer || (!argument.part && argument.unwritten.empty()), name + " has ranges, and is no buffer");
    std::size_t end = 0;
    const auto lies_within = [&](const ByteRange& range) {
        return range.start <= size && range.size <= size - range.start;
    };
    require(!argument.part || (argument.part->size > 0 && lies_within(*argument.part)),
            name + " is a sub-buffer outside its buffer", file);
    for (const ByteRange& gap : argument.unwritten) {
        if (argument.shares || gap.start < end || !lies_within(gap)) {
            throw UnsoundLaunch(name + " has a range outside its buffer", file);
        }
        end = gap.start + gap.size;
    }
    if (argument.kind == ArgumentKind::image && !argument.shares) {
        require(has_sides_of_its_type(argument.image), name + " has not the sides of its type of image");
        const auto [width, rows, slices] = argument.image.region();
        require(width <= size && width * rows <= size && width * rows * slices * pixel_size(argument.image) == size,
                name + " has not the size of its image", file);
    }
    require(argument.kind != ArgumentKind::value || size <= largest_value,
            fmt::format("{} is a value of over {} bytes", name, largest_value), file);
    require(argument.kind == ArgumentKind::local ? argument.local_size > 0 && argument.local_size <= most_local_memory
                                                 : argument.local_size == 0,
            fmt::format("{} has a size of local memory that is wrong, or over {} MiB", name, most_local_memory >> 20));
}

void check_sizes(const Launch& launch) {
    const std::size_t axes = launch.global_size.size();
    require(launch.kernel.empty() ? launch.arguments.empty() && axes <= 3 : axes >= 1 && axes <= 3,
            "it has no global size");
    for (const auto* sizes : {&launch.local_size, &launch.offset}) {
        require(sizes->empty() || sizes->size() == axes, "its sizes differ in their dimensions");
    }
    for (const auto* sizes : {&launch.global_size, &launch.local_size}) {
        std::size_t room = most_work_items;
        for (const std::size_t side : *sizes) {
            require(side != 0, "one of its sizes is 0");
            require(side <= room, "it has more than 2^40 work-items");
            room /= side;
        }
    }
    for (std::size_t axis = 0; axis < launch.offset.size(); ++axis) {
        require(launch.offset[axis] <= SIZE_MAX - launch.global_size[axis], "its offset and its size overflow");
    }
}

} // namespace

void check_limits(const SavedLaunch& names) {
    const Launch& launch = names.launch;
    check_count(launch.arguments.size(), "arguments");
    check_count(names.parameters.size(), "parameters");
    check_count(launch.headers.size(), "headers");
    check_count(launch.other_units.size(), "units");
    check_count(names.answers.size(), "answers", most_saved_answers);
    check_length(names.device, "the device's name");
    check_length(names.family, "the driver's name");
    check_length(names.verdict, "the verdict");
    check_length(launch.kernel, "the kernel's name", longest_kernel_name);
    check_length(launch.link_options.value_or(""), "the text of its options", longest_options);
    const auto check_file_name = [](const std::string& name) { check_length(name, "a file's name"); };
    Launch::for_each_unit(launch, [&](const std::string& file, const std::string& options) {
        require(!file.empty(), "it has no source");
        check_file_name(file);
        check_length(options, "the text of its options", longest_options);
    });
    for (const auto& [name, file] : launch.headers) {
        check_length(name, "a header's name", longest_file_name);
        require(name == plain_file_name(name) && !name.empty() && !name.starts_with('.'),
                "a header's name is not a plain file name");
        check_file_name(file);
    }
    for (const LaunchArgument& argument : launch.arguments) {
        check_file_name(argument.bytes);
    }
    for (const KernelParameter& parameter : names.parameters) {
        check_length(parameter.name, "a parameter's name");
        check_length(parameter.type, "a type's name");
    }
    for (const SavedAnswer& answer : names.answers) {
        check_length(answer.by, "a witness's name");
        check_length(answer.family, "a witness's name");
        check_count(answer.outputs.size(), "outputs in one answer");
        std::ranges::for_each(answer.outputs, check_file_name);
    }
}

void check_soundness(const SavedLaunch& saved, const Launch& names) {
    const Launch& launch = saved.launch;
    require(!launch.source.empty(), "it is empty", names.source);
    require(launch.other_units.empty() || launch.link_options, "it has several units, and does not link them");
    require(saved.parameters.empty() || launch.kernel.empty() || saved.parameters.size() == launch.arguments.size(),
            "it has not one argument for each parameter");
    check_sizes(launch);
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        check_argument(launch, names, index);
    }
    for (const SavedAnswer& answer : saved.answers) {
        require(launch.has_outputs(answer.outputs), "an answer has not the sizes of the arguments");
    }
}

} // namespace cldoctor::verify
