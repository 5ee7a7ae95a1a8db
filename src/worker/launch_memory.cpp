#include "worker/launch_memory.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t guard_zone_size = 4096;

/// No two neighbours are alike, so that even moving a guard's values about shows.
std::string guard_zone(std::size_t size) {
    std::string zone(size, '\0');
    for (std::size_t index = 0; index < size; ++index) {
        zone[index] = static_cast<char>(0x83 + (index * 37 + index / 113) % 113);
    }
    return zone;
}

cl_mem_flags flags_of(const LaunchArgument& argument) {
    return argument.access == KernelAccess::read_only    ? CL_MEM_READ_ONLY
           : argument.access == KernelAccess::write_only ? CL_MEM_WRITE_ONLY
                                                         : CL_MEM_READ_WRITE;
}

/// The driver only reads from it.
void* contents_of(const std::string& bytes) { return const_cast<char*>(bytes.data()); }

} // namespace

void check_call(const char* call, cl_int status) {
    if (status != CL_SUCCESS) {
        throw FailedCall{call, status};
    }
}

LaunchMemory::LaunchMemory(cl_context context, cl_command_queue queue, const Launch& launch, bool guarded)
    : context_(context), queue_(queue), launch_(launch), zone_(guarded ? guard_zone_size : 0),
      wholes_(launch.arguments.size()), handles_(launch.arguments.size()) {
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        if (argument.kind == ArgumentKind::image) {
            handles_[index] = argument.shares ? handles_.at(*argument.shares) : make_image(argument);
        } else if (argument.kind == ArgumentKind::buffer) {
            wholes_[index] = argument.shares ? cl::Memory() : make_buffer(argument);
            handles_[index] = make_handle(argument, argument.shares.value_or(index));
        }
    }
}

cl::Memory LaunchMemory::make_buffer(const LaunchArgument& argument) const {
    const bool is_as_given = zone_ == 0 && argument.local_size == 0;
    const std::string guarded =
        is_as_given ? ""
                    : guard_zone(zone_) + argument.bytes + std::string(argument.local_size, '\0') + guard_zone(zone_);
    const std::string& bytes = is_as_given ? argument.bytes : guarded;
    const bool is_written = argument.unwritten.empty();
    cl_int status = CL_SUCCESS;
    cl::Buffer buffer(clCreateBuffer(context_, flags_of(argument) | (is_written ? CL_MEM_COPY_HOST_PTR : 0),
                                     bytes.size(), is_written ? contents_of(bytes) : nullptr, &status));
    check_call("clCreateBuffer", status);
    std::size_t start = 0;
    const auto write_up_to = [&](std::size_t end) {
        if (!is_written && end > start) {
            check_call("clEnqueueWriteBuffer", clEnqueueWriteBuffer(queue_, buffer(), CL_TRUE, start, end - start,
                                                                    &bytes[start], 0, nullptr, nullptr));
        }
    };
    for (const ByteRange& gap : argument.unwritten) {
        write_up_to(zone_ + gap.start);
        start = zone_ + gap.start + gap.size;
    }
    write_up_to(bytes.size());
    return buffer;
}

cl::Memory LaunchMemory::make_handle(const LaunchArgument& argument, std::size_t owner) const {
    if (zone_ == 0 && !argument.part) {
        return wholes_.at(owner);
    }
    const ByteRange part = argument.part.value_or(ByteRange{0, launch_.arguments.at(owner).size()});
    const cl_buffer_region region{zone_ + part.start, part.size};
    cl_int status = CL_SUCCESS;
    cl::Buffer view(clCreateSubBuffer(wholes_.at(owner)(), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    check_call("clCreateSubBuffer", status);
    return view;
}

cl::Memory LaunchMemory::make_image(const LaunchArgument& argument) {
    const ImageShape& shape = argument.image;
    const cl_image_format format{shape.channel_order, shape.channel_type};
    const cl_mem_flags flags = flags_of(argument) | CL_MEM_COPY_HOST_PTR;
    void* const contents = contents_of(argument.bytes);
    cl_int status = CL_SUCCESS;
    cl::Memory image;
    if (shape.type != 0) {
        cl_image_desc description{shape.type, shape.width, shape.height, shape.depth, shape.layers};
        const bool over_buffer = shape.type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        if (over_buffer) {
            description.buffer =
                under_images_.emplace_back(clCreateBuffer(context_, flags, argument.bytes.size(), contents, &status))();
            check_call("clCreateBuffer", status);
        }
        image = clCreateImage(context_, over_buffer ? flags_of(argument) : flags, &format, &description,
                              over_buffer ? nullptr : contents, &status);
        check_call("clCreateImage", status);
    } else if (shape.depth == 0) {
        image = clCreateImage2D(context_, flags, &format, shape.width, shape.height, 0, contents, &status);
        check_call("clCreateImage2D", status);
    } else {
        image =
            clCreateImage3D(context_, flags, &format, shape.width, shape.height, shape.depth, 0, 0, contents, &status);
        check_call("clCreateImage3D", status);
    }
    return image;
}

std::string LaunchMemory::read_buffer(std::size_t argument, std::size_t start, std::size_t size) const {
    std::string bytes(size, '\0');
    check_call("clEnqueueReadBuffer", clEnqueueReadBuffer(queue_, wholes_[argument](), CL_TRUE, start, size,
                                                          bytes.data(), 0, nullptr, nullptr));
    return bytes;
}

std::string LaunchMemory::read_image(std::size_t argument) const {
    std::string bytes(launch_.arguments[argument].bytes.size(), '\0');
    const std::array<std::size_t, 3> origin{};
    check_call("clEnqueueReadImage", clEnqueueReadImage(queue_, handle(argument), CL_TRUE, origin.data(),
                                                        launch_.arguments[argument].image.region().data(), 0, 0,
                                                        bytes.data(), 0, nullptr, nullptr));
    return bytes;
}

void LaunchMemory::read_into(LaunchOutcome& outcome) const {
    const std::string pattern = guard_zone(zone_);
    for (std::size_t index = 0; index < launch_.arguments.size(); ++index) {
        const LaunchArgument& argument = launch_.arguments[index];
        const std::size_t size = argument.size();
        if (argument.read_back) {
            outcome.outputs.push_back(argument.kind == ArgumentKind::image ? read_image(index)
                                                                           : read_buffer(index, zone_, size));
        }
        if (zone_ == 0 || wholes_[index]() == nullptr) {
            continue;
        }
        for (const std::size_t start : {zone_ + size, std::size_t{0}}) {
            if (const std::string zone = read_buffer(index, start, zone_); zone != pattern) {
                const auto damage = std::ranges::mismatch(zone, pattern).in1 - zone.begin();
                outcome.guard_hits.push_back(
                    {index, static_cast<std::int64_t>(start) - static_cast<std::int64_t>(zone_) + damage});
            }
        }
    }
}

} // namespace cldoctor
