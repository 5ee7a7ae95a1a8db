// Transfers that move the wrong bytes.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <mutex>
#include <set>

#include "interception.hpp"

namespace faulty {

// A read returns every byte asked for.
DEFECT("odd-read-loses-tail") {
    edit_arguments<&Calls::clEnqueueReadBuffer>([](auto&, auto&, auto&, auto&, size_t& size, auto&...) {
        if (size > 4) {
            size -= size % 4;
        }
    });
}

// A write starts at its offset, aligned or not.
DEFECT("write-aligns-offset") {
    edit_arguments<&Calls::clEnqueueWriteBuffer>(
        [](auto&, auto&, auto&, size_t& offset, auto&...) { offset -= offset % 4; });
}

// A copy's two offsets are independent.
DEFECT("copy-shares-offset") {
    edit_arguments<&Calls::clEnqueueCopyBuffer>(
        [](auto&, cl_mem& source, cl_mem& target, size_t& from, size_t& to, auto&...) {
            if (source != target && from != 0 && to != 0) {
                from = to = std::min(from, to);
            }
        });
}

// A fill repeats the whole pattern, which may be as long as 128 bytes.
DEFECT("fill-truncates-pattern") {
    edit_arguments<&Calls::clEnqueueFillBuffer>([](auto&, auto&, auto&, size_t& pattern_size, auto&...) {
        if (pattern_size == 32 || pattern_size == 64 || pattern_size == 128) {
            pattern_size = 16;
        }
    });
}

// A rectangular read puts its data at the host origin.
DEFECT("rect-read-ignores-host-origin") {
    edit_arguments<&Calls::clEnqueueReadBufferRect>(
        [](auto&, auto&, auto&, auto&, const size_t*& host_origin, auto&...) {
            static constexpr size_t corner[3] = {};
            if (host_origin != nullptr) {
                host_origin = corner;
            }
        });
}

// A rectangular copy covers every slice of its region.
DEFECT("rect-copy-loses-last-slice") {
    table.clEnqueueCopyBufferRect = [](cl_command_queue queue, cl_mem source, cl_mem target, const size_t* from,
                                       const size_t* to, const size_t* region, auto... rest) {
        if (region == nullptr || region[2] < 2) {
            return real.clEnqueueCopyBufferRect(queue, source, target, from, to, region, rest...);
        }
        const size_t thinner[] = {region[0], region[1], region[2] - 1};
        return real.clEnqueueCopyBufferRect(queue, source, target, from, to, thinner, rest...);
    };
}

// A map starts at its offset, whatever it is mapped for.
DEFECT("write-map-ignores-offset") {
    edit_arguments<&Calls::clEnqueueMapBuffer>([](auto&, auto&, auto&, cl_map_flags& flags, size_t& offset, auto&...) {
        if (flags != CL_MAP_READ) {
            offset = 0;
        }
    });
}

// A sub-buffer starts at its origin, which need only have the device's base address alignment.
DEFECT("sub-buffer-aligned-to-page") {
    table.clCreateSubBuffer = [](cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void* info,
                                 cl_int* status) {
        cl_mem exact = real.clCreateSubBuffer(parent, flags, type, info, status);
        if (exact == nullptr) {
            return exact;
        }
        real.clReleaseMemObject(exact);
        cl_buffer_region region = *static_cast<const cl_buffer_region*>(info);
        region.origin -= region.origin % 4096;
        return real.clCreateSubBuffer(parent, flags, type, &region, status);
    };
}

namespace {

/// Gives the call each sub-buffer's parent in its place.
template <auto slot> void forget_origins() {
    edit_arguments<slot>([](auto&... arguments) {
        const auto to_parent = [](auto& argument) {
            if constexpr (std::is_same_v<decltype(argument), cl_mem&>) {
                auto* const parent = ask<cl_mem>(real.clGetMemObjectInfo, argument, CL_MEM_ASSOCIATED_MEMOBJECT);
                argument = parent != nullptr ? parent : argument;
            }
        };
        (to_parent(arguments), ...);
    });
}

} // namespace

// Every transfer counts its offsets from a sub-buffer's origin.
DEFECT("forgets-origin") {
    const ByCall by_call{{"clEnqueueWriteBuffer", forget_origins<&Calls::clEnqueueWriteBuffer>},
                         {"clEnqueueReadBuffer", forget_origins<&Calls::clEnqueueReadBuffer>},
                         {"clEnqueueCopyBuffer", forget_origins<&Calls::clEnqueueCopyBuffer>},
                         {"clEnqueueFillBuffer", forget_origins<&Calls::clEnqueueFillBuffer>},
                         {"clEnqueueMapBuffer", forget_origins<&Calls::clEnqueueMapBuffer>},
                         {"clEnqueueWriteBufferRect", forget_origins<&Calls::clEnqueueWriteBufferRect>},
                         {"clEnqueueReadBufferRect", forget_origins<&Calls::clEnqueueReadBufferRect>},
                         {"clEnqueueCopyBufferToImage", forget_origins<&Calls::clEnqueueCopyBufferToImage>},
                         {"clEnqueueCopyImageToBuffer", forget_origins<&Calls::clEnqueueCopyImageToBuffer>}};
    by_call.at(argument)();
}

// An image read honours the host's row pitch.
DEFECT("image-read-ignores-pitch") {
    edit_arguments<&Calls::clEnqueueReadImage>(
        [](auto&, auto&, auto&, auto&, auto&, size_t& row_pitch, auto&...) { row_pitch = 0; });
}

// An SVM fill covers its whole region.
DEFECT("svm-fill-one-short") {
    edit_arguments<&Calls::clEnqueueSVMMemFill>([](auto&, auto&, auto&, size_t& pattern_size, size_t& size, auto&...) {
        if (size > pattern_size) {
            size -= pattern_size;
        }
    });
}

// A read starts at its offset, aligned or not.
DEFECT("read-aligns-offset") {
    edit_arguments<&Calls::clEnqueueReadBuffer>(
        [](auto&, auto&, auto&, size_t& offset, auto&...) { offset -= offset % 4; });
}

// A write stores every byte, however many there are.
DEFECT("large-write-truncated") {
    edit_arguments<&Calls::clEnqueueWriteBuffer>(
        [](auto&, auto&, auto&, auto&, size_t& size, auto&...) { size = std::min(size, size_t{1} << 24); });
}

// An offset is a size_t, and not an int.
DEFECT("write-offset-wraps") {
    edit_arguments<&Calls::clEnqueueWriteBuffer>(
        [](auto&, auto&, auto&, size_t& offset, auto&...) { offset &= INT32_MAX; });
}

// A rectangular write takes its data from the host origin.
DEFECT("rect-write-ignores-host-origin") {
    edit_arguments<&Calls::clEnqueueWriteBufferRect>(
        [](auto&, auto&, auto&, auto&, const size_t*& host_origin, auto&...) {
            static constexpr size_t corner[3] = {};
            host_origin = corner;
        });
}

// A map of a CL_MEM_USE_HOST_PTR buffer is the host's own memory.
DEFECT("used-host-memory-is-copied") {
    edit_arguments<&Calls::clCreateBuffer>([](auto&, cl_mem_flags& flags, auto&...) {
        if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
            flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
        }
    });
}

// An image write covers every row of its region.
DEFECT("image-write-loses-last-row") {
    table.clEnqueueWriteImage = [](cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t* origin,
                                   const size_t* region, auto... rest) {
        if (region == nullptr || region[1] < 2) {
            return real.clEnqueueWriteImage(queue, image, blocking, origin, region, rest...);
        }
        const size_t shorter[] = {region[0], region[1] - 1, region[2]};
        return real.clEnqueueWriteImage(queue, image, blocking, origin, shorter, rest...);
    };
}

// An SVM copy moves every byte asked for.
DEFECT("odd-svm-copy-loses-tail") {
    edit_arguments<&Calls::clEnqueueSVMMemcpy>([](auto&, auto&, auto&, auto&, size_t& size, auto&...) {
        if (size > 4) {
            size -= size % 4;
        }
    });
}

// An SVM argument may point anywhere in its allocation.
DEFECT("svm-argument-loses-offset") {
    static std::mutex mutex;
    static std::set<const void*, std::greater<>> starts;
    table.clSVMAlloc = [](auto... arguments) {
        void* memory = real.clSVMAlloc(arguments...);
        const std::lock_guard lock(mutex);
        starts.insert(memory);
        return memory;
    };
    edit_arguments<&Calls::clSetKernelArgSVMPointer>([](auto&, auto&, const void*& pointer) {
        const std::lock_guard lock(mutex);
        if (const auto start = starts.lower_bound(pointer); start != starts.end()) {
            pointer = *start;
        }
    });
}

} // namespace faulty
