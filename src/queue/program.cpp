#include "cldoctor/queue/program.hpp"

#include <algorithm>

#include "context_state.hpp"
#include "program_file.hpp"

namespace cldoctor::queue {
namespace {

std::array<std::string, 4> identity_of(const cl::Device& device) {
    return {detail::platform_text(device, CL_PLATFORM_NAME), detail::platform_text(device, CL_PLATFORM_VERSION),
            detail::device_text(device, CL_DEVICE_NAME), detail::device_text(device, CL_DRIVER_VERSION)};
}

std::string spelled_identity(const std::array<std::string, 4>& identity) {
    return identity[2] + " with driver " + identity[3] + " (" + identity[0] + ", " + identity[1] + ")";
}

template <class T> std::vector<T> for_each_device(const cl::Program& program, cl_program_info name) {
    cl_uint count = 0;
    check(clGetProgramInfo(program(), CL_PROGRAM_NUM_DEVICES, sizeof(count), &count, nullptr), "clGetProgramInfo");
    std::vector<T> values(count);
    check(clGetProgramInfo(program(), name, count * sizeof(T), values.data(), nullptr), "clGetProgramInfo");
    return values;
}

std::string binary_of(const cl::Program& program, const cl::Device& device) {
    const auto devices = for_each_device<cl_device_id>(program, CL_PROGRAM_DEVICES);
    std::vector<std::string> binaries;
    for (const std::size_t size : for_each_device<std::size_t>(program, CL_PROGRAM_BINARY_SIZES)) {
        binaries.emplace_back(size, '\0');
    }
    std::vector<char*> places;
    std::ranges::transform(binaries, std::back_inserter(places), [](std::string& binary) { return binary.data(); });
    check(clGetProgramInfo(program(), CL_PROGRAM_BINARIES, places.size() * sizeof(char*), places.data(), nullptr),
          "clGetProgramInfo");
    const auto index = static_cast<std::size_t>(std::ranges::find(devices, device()) - devices.begin());
    if (index >= binaries.size() || binaries[index].empty()) {
        throw Error("the driver gives no binary for this program");
    }
    return binaries[index];
}

} // namespace

Program::Program(const Context& context, std::string_view source, const std::string& options)
    : context_(context), options_(options) {
    // Editors put one at the start of a file, and not every compiler skips it.
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    const std::string text(source.substr(source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    const char* start = text.c_str();
    cl_int status = CL_SUCCESS;
    program_ = cl::Program(clCreateProgramWithSource(context.native()(), 1, &start, nullptr, &status));
    check(status, "clCreateProgramWithSource");
    build();
}

void Program::build() {
    cl_device_id device = context_.device()();
    // So that launches can convert numbers to the types of the parameters.
    const std::string options = options_ + (detail::has_1_2(context_.device()) ? " -cl-kernel-arg-info" : "");
    if (const cl_int status = clBuildProgram(program_(), 1, &device, options.c_str(), nullptr, nullptr);
        status != CL_SUCCESS) {
        const auto ask = std::bind_front(clGetProgramBuildInfo, program_(), device, cl_uint{CL_PROGRAM_BUILD_LOG});
        throw BuildError(status, detail::text_answer("clGetProgramBuildInfo", ask));
    }
}

Kernel Program::kernel(const std::string& name) const {
    cl_int status = CL_SUCCESS;
    cl::Kernel kernel(clCreateKernel(program_(), name.c_str(), &status));
    if (status == CL_INVALID_KERNEL_NAME) {
        throw Error("the program has no kernel \"" + name + "\"");
    }
    check(status, "clCreateKernel");
    return {context_, std::move(kernel), name};
}

void Program::save(const std::filesystem::path& file) const {
    detail::write_program_file(file,
                               {identity_of(context_.device()), options_, binary_of(program_, context_.device())});
}

Program Program::load(const std::filesystem::path& file, const Context& context) {
    const detail::SavedProgram saved = detail::read_program_file(file);
    if (const auto own = identity_of(context.device()); saved.made_by != own) {
        throw Error(file.string() + " was made for " + spelled_identity(saved.made_by) + ", and this is " +
                    spelled_identity(own) + "; build it from source again");
    }
    const std::size_t size = saved.binary.size();
    const auto* binary = reinterpret_cast<const unsigned char*>(saved.binary.data());
    cl_int status = CL_SUCCESS;
    cl::Program loaded(
        clCreateProgramWithBinary(context.native()(), 1, &context.device()(), &size, &binary, nullptr, &status));
    if (status != CL_SUCCESS) {
        throw DeviceError("clCreateProgramWithBinary for " + file.string(), status);
    }
    Program program(context, std::move(loaded), saved.options);
    program.build();
    return program;
}

} // namespace cldoctor::queue
