#include "compiler/statements.hpp"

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
    lines.insert(lines.end(),
                 {"cl_context context;", "cl_command_queue queue;", "cl_program program;", "cl_kernel kernel;",
                  "MUST(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status));",
                  "MUST(queue = clCreateCommandQueue(context, device, 0, &status));",
                  "MUST(program = clCreateProgramWithSource(context, 1, &source, NULL, &status));"});
    if (launch.headers.empty()) {
        lines.push_back(fmt::format("MUST(status = build(program, {}));", c_string(launch.options)));
    } else {
        const auto& [name, text] = *launch.headers.begin();
        const std::size_t folder = launch.options.find(header_folder);
        add_source(lines, "header", text);
        lines.push_back(fmt::format("MUST(status = build_with_header(program, {}, {}, {}, header));",
                                    c_string(launch.options.substr(0, folder)),
                                    c_string(launch.options.substr(folder + std::string_view(header_folder).size())),
                                    c_string(name)));
    }
    lines.push_back(fmt::format("MUST(kernel = clCreateKernel(program, {}, &status));", c_string(launch.kernel)));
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

void add_argument(Strings& lines, std::size_t index, const LaunchArgument& argument) {
    const std::string name = fmt::format("argument{}", index);
    const std::string data = argument.bytes.empty() ? "NULL" : add_bytes(lines, name + "_data", argument.bytes);
    const ImageShape& image = argument.image;
    std::string made;
    if (argument.kind == ArgumentKind::buffer) {
        made = fmt::format("clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, {}, {}", argument.bytes.size(), data);
    } else if (argument.kind == ArgumentKind::sampler) {
        made = fmt::format("clCreateSampler(context, {:d}, {:#x}, {:#x}", argument.sampler.normalized,
                           argument.sampler.addressing, argument.sampler.filter);
    } else if (argument.kind == ArgumentKind::image) {
        lines.push_back(fmt::format("const cl_image_format {}_format = {{{:#x}, {:#x}}};", name, image.channel_order,
                                    image.channel_type));
        made = fmt::format(
            "clCreateImage{}D(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &{}_format, {}, {}, {}0, {}",
            image.depth == 0 ? 2 : 3, name, image.width, image.height,
            image.depth == 0 ? "" : fmt::format("{}, 0, ", image.depth), data);
    }
    if (made.empty()) {
        lines.push_back(fmt::format("MUST(status = clSetKernelArg(kernel, {}, {}, {}));", index,
                                    std::max(argument.bytes.size(), argument.local_size), data));
        return;
    }
    lines.push_back(fmt::format("{} {};", argument.kind == ArgumentKind::sampler ? "cl_sampler" : "cl_mem", name));
    lines.push_back(fmt::format("MUST({} = {}, &status));", name, made));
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

Strings statements_of(const KernelTest& test) {
    const Launch& launch = test.launch;
    Strings lines;
    add_build(lines, launch);
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        add_argument(lines, index, launch.arguments[index]);
    }
    lines.push_back(fmt::format("MUST(status = clEnqueueNDRangeKernel(queue, kernel, {}, {}, {}, {}, 0, NULL, NULL));",
                                launch.global_size.size(), sizes_text(launch.offset), sizes_text(launch.global_size),
                                sizes_text(launch.local_size)));
    lines.emplace_back("MUST(status = clFinish(queue));");
    lines.push_back(fmt::format("static unsigned char out[{}];", launch.arguments.front().bytes.size()));
    lines.emplace_back(
        "MUST(status = clEnqueueReadBuffer(queue, argument0, CL_TRUE, 0, sizeof(out), out, 0, NULL, NULL));");
    add_checks(lines, test);
    return lines;
}

} // namespace cldoctor::compiler
