#include "layer/traced_call.hpp"

#include <chrono>

namespace cldoctor::trace {

cl_icd_dispatch next{};

cl_mem whole_memory_of(cl_mem memory) {
    auto* parent = memory_info<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    if (parent == nullptr && memory_info<cl_mem_object_type>(memory, CL_MEM_TYPE) == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        parent = ask<cl_mem>(next.clGetImageInfo, memory, CL_IMAGE_BUFFER);
    }
    return parent != nullptr && parent != memory ? whole_memory_of(parent) : memory;
}

void* fetch(cl_context context, const char* name) {
    const auto devices = ask_list<cl_device_id>(next.clGetContextInfo, context, cl_uint{CL_CONTEXT_DEVICES});
    return devices.empty() ? nullptr
                           : next.clGetExtensionFunctionAddressForPlatform(
                                 ask<cl_platform_id>(next.clGetDeviceInfo, devices.front(), CL_DEVICE_PLATFORM), name);
}

std::string source_of(const api::clCreateProgramWithSource& create) {
    std::string source;
    for (cl_uint piece = 0; piece < create.count; ++piece) {
        const std::size_t length = create.lengths != nullptr ? create.lengths[piece] : 0;
        const char* const text = create.strings[piece];
        source += length != 0 ? std::string_view(text, length) : std::string_view(text);
    }
    return source;
}

std::string_view options_of(const Call& call) {
    const auto text = std::ranges::find(call.info.parameters(), Kind::text, &Parameter::kind);
    const char* const options =
        call.get<const char*>(static_cast<ParameterIndex>(text - call.info.parameters().begin()));
    return options != nullptr ? options : "";
}

std::string build_logs(const Call& call) {
    auto* const program =
        call.info.makes == ObjectType::program ? static_cast<cl_program>(call.result) : call.handle<cl_program>();
    if (program == nullptr) {
        return "";
    }
    std::string logs;
    for (cl_device_id device : ask_list<cl_device_id>(next.clGetProgramInfo, program, cl_uint{CL_PROGRAM_DEVICES})) {
        logs += ask_text(next.clGetProgramBuildInfo, program, device, cl_uint{CL_PROGRAM_BUILD_LOG});
    }
    return logs;
}

std::uint64_t nanoseconds_now() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

} // namespace cldoctor::trace
