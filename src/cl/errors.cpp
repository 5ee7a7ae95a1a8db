#include "cl/errors.hpp"

#include <algorithm>
#include <vector>

#include <CL/cl_ext.h>
#include <CL/cl_gl.h>
#include <fmt/core.h>

namespace cldoctor {

std::span<const ErrorCode> error_codes() {
#define CODE(name) name, #name
    // clang-format off
    static const std::vector<ErrorCode> codes{
        {CODE(CL_SUCCESS), "The call succeeded. An enqueued command can still fail later."},
        {CODE(CL_DEVICE_NOT_FOUND), "The platform has no device of that type. This is legal: go on to the next platform."},
        {CODE(CL_DEVICE_NOT_AVAILABLE), "The device exists but cannot be used now, for instance because another process holds it exclusively."},
        {CODE(CL_COMPILER_NOT_AVAILABLE), "The device has no compiler, or the driver could not load its compiler library."},
        {CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE), "There is no room for a buffer or image. Many drivers allocate at first use, so this often comes from an enqueue."},
        {CODE(CL_OUT_OF_RESOURCES), "The device lacked something, or faulted. Common causes: an earlier kernel that went out of bounds, too large a work-group, or a kernel with enqueue_kernel and no default device queue."},
        {CODE(CL_OUT_OF_HOST_MEMORY), "The driver could not get host memory. Some drivers also return it when they cannot open their device node."},
        {CODE(CL_PROFILING_INFO_NOT_AVAILABLE), "The queue lacks CL_QUEUE_PROFILING_ENABLE, the command is not complete, or the event is a user event."},
        {CODE(CL_MEM_COPY_OVERLAP), "A copy's source and destination overlap in the same memory."},
        {CODE(CL_IMAGE_FORMAT_MISMATCH), "The two images of a copy have different formats."},
        {CODE(CL_IMAGE_FORMAT_NOT_SUPPORTED), "The device does not support this image format. Ask clGetSupportedImageFormats."},
        {CODE(CL_BUILD_PROGRAM_FAILURE), "The program did not build. Read CL_PROGRAM_BUILD_LOG; an empty log points to a missing compiler library or an unusable cache folder."},
        {CODE(CL_MAP_FAILURE), "The region could not be mapped into the host's address space."},
        {CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET), "A sub-buffer's origin is not a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN, which is in bits."},
        {CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST), "An event that was waited for has a negative status: its command failed or was terminated."},
        {CODE(CL_COMPILE_PROGRAM_FAILURE), "clCompileProgram failed. Read CL_PROGRAM_BUILD_LOG."},
        {CODE(CL_LINKER_NOT_AVAILABLE), "The device has no linker."},
        {CODE(CL_LINK_PROGRAM_FAILURE), "clLinkProgram failed, often over an undefined function."},
        {CODE(CL_DEVICE_PARTITION_FAILED), "The device supports this kind of partition but could not be divided that way."},
        {CODE(CL_KERNEL_ARG_INFO_NOT_AVAILABLE), "Argument information needs a program built from source with -cl-kernel-arg-info."},
        {CODE(CL_INVALID_VALUE), "An argument is out of range: an unknown query, too small a result buffer, or an offset and size past the end of a buffer."},
        {CODE(CL_INVALID_DEVICE_TYPE), "The device type is not a combination of the CL_DEVICE_TYPE bits."},
        {CODE(CL_INVALID_PLATFORM), "The platform is not valid. Loaders differ on whether NULL is accepted, so pass one."},
        {CODE(CL_INVALID_DEVICE), "The device is not valid, or does not belong to this context or program."},
        {CODE(CL_INVALID_CONTEXT), "The context is not valid, or the objects of one call belong to different contexts."},
        {CODE(CL_INVALID_QUEUE_PROPERTIES), "The queue properties are valid but the device does not support them."},
        {CODE(CL_INVALID_COMMAND_QUEUE), "The queue is not a valid host queue. On NVIDIA this also follows a kernel that accessed memory illegally."},
        {CODE(CL_INVALID_HOST_PTR), "A host pointer was given without CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, or one of those without a pointer."},
        {CODE(CL_INVALID_MEM_OBJECT), "The buffer or image is not valid, perhaps because it was released."},
        {CODE(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR), "The image format is missing or is not a legal combination."},
        {CODE(CL_INVALID_IMAGE_SIZE), "The image's dimensions exceed the device's limits."},
        {CODE(CL_INVALID_SAMPLER), "The sampler is not valid."},
        {CODE(CL_INVALID_BINARY), "The program binary is damaged, or was made for another device or driver version."},
        {CODE(CL_INVALID_BUILD_OPTIONS), "The compiler does not accept a build option, such as a -cl-std that the device lacks."},
        {CODE(CL_INVALID_PROGRAM), "The program object is not valid."},
        {CODE(CL_INVALID_PROGRAM_EXECUTABLE), "The program has not been built successfully for this device."},
        {CODE(CL_INVALID_KERNEL_NAME), "The program has no kernel of that name."},
        {CODE(CL_INVALID_KERNEL_DEFINITION), "The kernel's signature differs between the devices that the program was built for."},
        {CODE(CL_INVALID_KERNEL), "The kernel object is not valid."},
        {CODE(CL_INVALID_ARG_INDEX), "The kernel has no argument with that index."},
        {CODE(CL_INVALID_ARG_VALUE), "The argument's value is not valid. A local argument takes NULL, and others must not."},
        {CODE(CL_INVALID_ARG_SIZE), "The size does not match the argument's type. Buffers take sizeof(cl_mem), which differs between 32 and 64 bits."},
        {CODE(CL_INVALID_KERNEL_ARGS), "A kernel argument has not been set."},
        {CODE(CL_INVALID_WORK_DIMENSION), "The number of dimensions is 0 or more than the device supports."},
        {CODE(CL_INVALID_WORK_GROUP_SIZE), "The local size does not divide the global size, is too large for this kernel, or contradicts reqd_work_group_size."},
        {CODE(CL_INVALID_WORK_ITEM_SIZE), "The local size exceeds CL_DEVICE_MAX_WORK_ITEM_SIZES in one dimension."},
        {CODE(CL_INVALID_GLOBAL_OFFSET), "The offset plus the global size does not fit the device's size_t."},
        {CODE(CL_INVALID_EVENT_WAIT_LIST), "The list and its length disagree about being empty, or it holds an invalid event."},
        {CODE(CL_INVALID_EVENT), "The event is not valid, perhaps because it was released, or is not a user event where one is needed."},
        {CODE(CL_INVALID_OPERATION), "The call is not allowed now or on this device: an optional feature is absent, or a user event was set twice."},
        {CODE(CL_INVALID_GL_OBJECT), "The OpenGL object is not valid or has no storage."},
        {CODE(CL_INVALID_BUFFER_SIZE), "The size is 0 or exceeds CL_DEVICE_MAX_MEM_ALLOC_SIZE."},
        {CODE(CL_INVALID_MIP_LEVEL), "The OpenGL texture has no such mipmap level."},
        {CODE(CL_INVALID_GLOBAL_WORK_SIZE), "The global size is missing, too large, or 0 before OpenCL 2.1."},
        {CODE(CL_INVALID_PROPERTY), "A property is unknown, repeated, or has a value that is not valid."},
        {CODE(CL_INVALID_IMAGE_DESCRIPTOR), "The image description is missing or inconsistent."},
        {CODE(CL_INVALID_COMPILER_OPTIONS), "clCompileProgram does not accept an option."},
        {CODE(CL_INVALID_LINKER_OPTIONS), "clLinkProgram does not accept an option."},
        {CODE(CL_INVALID_DEVICE_PARTITION_COUNT), "The partition asks for more sub-devices or compute units than there are."},
        {CODE(CL_INVALID_PIPE_SIZE), "A pipe's packet size or count is 0 or too large."},
        {CODE(CL_INVALID_DEVICE_QUEUE), "A queue_t kernel argument is not a valid device queue."},
        {CODE(CL_INVALID_SPEC_ID), "The module has no specialisation constant with that id."},
        {CODE(CL_MAX_SIZE_RESTRICTION_EXCEEDED), "A memory argument is larger than the kernel declares that it may be."},
        {CODE(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR), "The OpenGL context cannot be shared with this device."},
        {CODE(CL_PLATFORM_NOT_FOUND_KHR), "The loader found no working driver. It does not say why; running cldoctor does."},
    };
    // clang-format on
#undef CODE
    return codes;
}

bool is_lack_of_resources(std::int32_t code) {
    return code == CL_OUT_OF_RESOURCES || code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
           code == CL_DEVICE_NOT_AVAILABLE;
}

std::string error_name(std::int32_t code) {
    const auto codes = error_codes();
    const auto found = std::ranges::find(codes, code, &ErrorCode::code);
    return found != codes.end() ? fmt::format("{} ({})", found->name, code) : fmt::format("error {}", code);
}

} // namespace cldoctor
