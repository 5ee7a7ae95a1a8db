#include "front/launches/statements.hpp"

#include <CL/cl.h>
#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

namespace cldoctor::compiler {
namespace {

constexpr std::size_t longest_c_line = 110;

/// Appends the items, with as many on a line as fit.
void add_list(Strings& lines, const std::string& opening, const Strings& items) {
    lines.push_back(opening + " = {");
    lines.emplace_back();
    for (const std::string& item : items) {
        if (lines.back().size() + item.size() > longest_c_line) {
            lines.emplace_back();
        }
        lines.back() += (lines.back().empty() ? "" : " ") + item + ",";
    }
    lines.emplace_back("};");
}

void add_source(Strings& lines, const std::string& name, const std::string& text) {
    lines.push_back(fmt::format("const char* {} =", name));
    for (const std::string& line : split(text, "\n")) {
        lines.push_back("    " + c_string(line + "\n"));
    }
    lines.back() += ";";
}

void add_build(Strings& lines, const Launch& launch) {
    add_source(lines, "source", launch.source);
    lines.emplace_back("MUST(program = clCreateProgramWithSource(context, 1, &source, NULL, &status));");
    if (launch.headers.empty()) {
        lines.push_back(fmt::format("MUST(status = build(program, {}));", c_string(launch.options)));
        return;
    }
    const auto& [name, text] = *launch.headers.begin();
    const std::size_t folder = launch.options.find(header_folder);
    add_source(lines, "header", text);
    lines.push_back(fmt::format(
        "MUST(status = build_with_header(program, {}, {}, {}, header));", c_string(launch.options.substr(0, folder)),
        c_string(launch.options.substr(folder + std::string_view(header_folder).size())), c_string(name)));
}

/// The headers lie in a folder beside the program.
void add_build_from_files(Strings& lines, const Launch& files) {
    const char* const form = files.form == ProgramForm::source ? "source"
                             : files.form == ProgramForm::il   ? "il"
                                                               : "binary";
    std::size_t units = 0;
    if (files.link_options) {
        lines.push_back(fmt::format("cl_program units[{}];", 1 + files.other_units.size()));
    }
    Launch::for_each_unit(files, [&](const std::string& file, const std::string& options) {
        lines.push_back(fmt::format("MUST(program = load_{}(context, {}));", form, c_string(file)));
        lines.push_back(
            fmt::format("MUST(status = {}, {}));",
                        files.link_options ? fmt::format("compile(units[{}] = program", units++) : "build(program",
                        c_string(boost::replace_all_copy(options, header_folder, "headers"))));
    });
    if (files.link_options) {
        lines.push_back(
            fmt::format("MUST(program = clLinkProgram(context, 1, &device, {}, {}, units, NULL, NULL, &status));",
                        c_string(*files.link_options), units));
    }
}

/// Declares the bytes if need be, and returns a pointer to them.
std::string add_bytes(Strings& lines, const std::string& name, std::string bytes) {
    if (std::ranges::count(bytes, bytes.front()) == static_cast<std::ptrdiff_t>(bytes.size())) {
        return fmt::format("(void*)same({}, {:#x})", bytes.size(), static_cast<unsigned char>(bytes.front()));
    }
    Strings words;
    bytes.resize((bytes.size() + 3) / 4 * 4);
    for (std::size_t offset = 0; offset < bytes.size(); offset += 4) {
        words.push_back(fmt::format("{:#x}", Value::read(Scalar::u32, bytes, offset).bits));
    }
    add_list(lines, fmt::format("static cl_uint {}[]", name), words);
    return name;
}

std::string flags_text(const LaunchArgument& argument) {
    constexpr std::array access{"", "CL_MEM_READ_ONLY | ", "CL_MEM_WRITE_ONLY | "};
    return access.at(static_cast<std::size_t>(argument.access)) + std::string("CL_MEM_COPY_HOST_PTR");
}

/// The call that makes it, up to its last parameter.
std::string image_call(Strings& lines, const std::string& name, const LaunchArgument& argument,
                       const std::string& data) {
    const ImageShape& image = argument.image;
    lines.push_back(fmt::format("const cl_image_format {}_format = {{{:#x}, {:#x}}};", name, image.channel_order,
                                image.channel_type));
    if (image.type == 0) {
        return fmt::format("clCreateImage{}D(context, {}, &{}_format, {}, {}, {}0, {}", image.depth == 0 ? 2 : 3,
                           flags_text(argument), name, image.width, image.height,
                           image.depth == 0 ? "" : fmt::format("{}, 0, ", image.depth), data);
    }
    lines.push_back(
        fmt::format("cl_image_desc {}_shape = {{.image_type = {:#x}, .image_width = {}, .image_height = {}, "
                    ".image_array_size = {}}};",
                    name, image.type, image.width, image.height, image.layers));
    if (image.type != CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        return fmt::format("clCreateImage(context, {0}, &{1}_format, &{1}_shape, {2}", flags_text(argument), name,
                           data);
    }
    lines.push_back(fmt::format("MUST({}_shape.buffer = clCreateBuffer(context, {}, {}, {}, &status));", name,
                                flags_text(argument), argument.bytes.size(), data));
    return fmt::format("clCreateImage(context, 0, &{0}_format, &{0}_shape, NULL", name);
}

/// `file` holds its bytes, unless it is empty.
void add_argument(Strings& lines, std::size_t index, const LaunchArgument& argument, const std::string& file) {
    std::string name = fmt::format("argument{}", argument.shares.value_or(index));
    const std::string data = argument.bytes.empty() ? "NULL"
                             : file.empty()         ? add_bytes(lines, name + "_data", argument.bytes)
                                                    : fmt::format("load({})", c_string(file));
    if (argument.kind == ArgumentKind::value || argument.kind == ArgumentKind::local) {
        lines.push_back(fmt::format("MUST(status = clSetKernelArg(kernel, {}, {}, {}));", index,
                                    std::max(argument.bytes.size(), argument.local_size), data));
        return;
    }
    const auto make = [&](const char* type, const std::string& call) {
        lines.push_back(fmt::format("{} {};", type, name));
        lines.push_back(fmt::format("MUST({} = {}, &status));", name, call));
    };
    if (argument.kind == ArgumentKind::sampler) {
        make("cl_sampler", fmt::format("clCreateSampler(context, {:d}, {:#x}, {:#x}", argument.sampler.normalized,
                                       argument.sampler.addressing, argument.sampler.filter));
    } else if (!argument.shares) {
        make("cl_mem", argument.kind == ArgumentKind::image
                           ? image_call(lines, name, argument, data)
                           : fmt::format("clCreateBuffer(context, {}, {}, {}", flags_text(argument),
                                         argument.bytes.size(), data));
    }
    if (argument.part) {
        const std::string whole = std::exchange(name, fmt::format("part{}", index));
        make("cl_mem",
             fmt::format("clCreateSubBuffer({}, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){{{}, {}}}", whole,
                         argument.part->start, argument.part->size));
    }
    lines.push_back(fmt::format("MUST(status = clSetKernelArg(kernel, {0}, sizeof({1}), &{1}));", index, name));
}

std::string sizes_text(const std::vector<std::size_t>& sizes) {
    return sizes.empty() ? "NULL" : fmt::format("(size_t[]){{{}}}", join(decimals(sizes), ", "));
}

void add_checks(Strings& lines, const KernelTest& test) {
    Strings rows;
    for (const auto& [offset, type, allowed] : test.expectations) {
        const auto& [one, other] = allowed.ranges;
        const char kind = is_real(type) ? 'f' : is_signed(type) ? 'i' : 'u';
        if (allowed.count == 1 && one.least == one.most && kind != 'f') {
            rows.push_back(fmt::format("IS({}, {}, {:#x})", offset, size_of(type), one.least));
        } else if (allowed.count > 0) {
            const Allowed::Range& second = allowed.count > 1 ? other : one;
            rows.push_back(fmt::format("{{{}, {}, '{}', {{{:#x}, {:#x}, {:#x}, {:#x}}}}}", offset, size_of(type), kind,
                                       one.least, one.most, second.least, second.most));
        }
    }
    if (!rows.empty()) {
        add_list(lines, "static const struct Expected expected[]", rows);
        lines.push_back(fmt::format("DO(expect_values(out, expected, {}));", rows.size()));
    }
}

} // namespace

Strings launch_statements(const Launch& launch, const Launch* files) {
    Strings lines{"cl_context context;", "cl_program program;",
                  "MUST(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status));"};
    if (files != nullptr) {
        add_build_from_files(lines, *files);
    } else {
        add_build(lines, launch);
    }
    if (launch.kernel.empty()) {
        return lines;
    }
    lines.insert(lines.end(),
                 {"cl_command_queue queue;", "cl_kernel kernel;",
                  "MUST(queue = clCreateCommandQueue(context, device, 0, &status));",
                  fmt::format("MUST(kernel = clCreateKernel(program, {}, &status));", c_string(launch.kernel))});
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        add_argument(lines, index, launch.arguments[index], files != nullptr ? files->arguments[index].bytes : "");
    }
    lines.push_back(fmt::format("MUST(status = clEnqueueNDRangeKernel(queue, kernel, {}, {}, {}, {}, 0, NULL, NULL));",
                                launch.global_size.size(), sizes_text(launch.offset), sizes_text(launch.global_size),
                                sizes_text(launch.local_size)));
    lines.emplace_back("MUST(status = clFinish(queue));");
    return lines;
}

std::string reading_statement(const Launch& launch, std::size_t index) {
    const LaunchArgument& argument = launch.arguments[index];
    const std::size_t size = argument.bytes.size();
    const std::array region = argument.image.region();
    const std::string what = argument.kind == ArgumentKind::image
                                 ? fmt::format("Image(queue, argument{}, CL_TRUE, (size_t[]){{0, 0, 0}}, {}, 0, 0",
                                               index, sizes_text({region.begin(), region.end()}))
                                 : fmt::format("Buffer(queue, argument{}, CL_TRUE, 0, {}", index, size);
    return fmt::format("MUST(status = clEnqueueRead{}, output = malloc({}), 0, NULL, NULL));", what, size);
}

Strings statements_of(const KernelTest& test) {
    const Launch& launch = test.launch;
    Strings lines = launch_statements(launch, nullptr);
    lines.push_back(fmt::format("static unsigned char out[{}];", launch.arguments.front().bytes.size()));
    lines.emplace_back(
        "MUST(status = clEnqueueReadBuffer(queue, argument0, CL_TRUE, 0, sizeof(out), out, 0, NULL, NULL));");
    add_checks(lines, test);
    return lines;
}

} // namespace cldoctor::compiler
