#pragma once

#include "layer/command_order.hpp"
#include "layer/extent.hpp"
#include "layer/traced_call.hpp"

namespace cldoctor::trace {

/// What a command does to one piece of memory.
struct MemoryUse {
    Extent extent;
    UseMode mode = UseMode::reads;
    bool is_exact = true;  ///< Otherwise it is a kernel's, which uses some unknown part of the extent.
    bool was_seen = false; ///< `verify` compared the memory before and after the kernel.
    bool is_sure = true;   ///< Otherwise it is only an argument, which the kernel may never touch.

    bool operator==(const MemoryUse&) const = default;
};

/// A use by a command that may not have finished.
struct OpenUse : MemoryUse {
    CommandNumber command;
    Ticks gates;
    SiteId site = 0;
    TextId kernel = 0;
    std::uint32_t queue = 0;
    bool has_event = false;
    bool is_of_mapping = false;
};

struct Mapping {
    const void* pointer = nullptr;
    OpenUse use;
};

/// The bytes behind a buffer with its sub-buffers and images, or behind an allocation.
struct Storage {
    StorageKind kind = StorageKind::buffer;
    std::uint64_t size = 0;
    SiteId site = 0;
    bool has_destructor_callback = false;
    bool is_fine_grained = false;
    std::vector<OpenUse> uses;
    std::vector<Mapping> mappings;
};

/// A memory object's place in its storage.
struct MemoryState {
    std::shared_ptr<Storage> storage;
    Extent whole;
    cl_mem_flags flags = 0;
    std::size_t pixel_size = 0; ///< 0 for a buffer.

    [[nodiscard]] Extent bytes(std::size_t offset, std::size_t size) const { return {whole.start + offset, size}; }
    [[nodiscard]] Extent pixels(const std::size_t* origin, const std::size_t* region) const;
    [[nodiscard]] Extent box(const std::size_t* origin, const std::size_t* region, std::size_t row_pitch,
                             std::size_t slice_pitch) const;
};

struct TransferPart {
    const MemoryState* memory = nullptr;
    Extent extent;
    UseMode mode = UseMode::reads;
};

/// What a transfer, a fill or a map reads and writes of its one or two memory objects, which are given in the order of
/// its parameters. A part that it lacks has no memory.
std::array<TransferPart, 2> parts_of_transfer(const Call& call, const std::array<const MemoryState*, 2>& memory);

/// Of the memory object that a call made. `parent` is that of the object that it was made from, if any.
MemoryState describe_memory(const Call& call, const MemoryState* parent);

/// The object that a call makes a memory object from, or null.
cl_mem parent_given_to(const Call& call);

} // namespace cldoctor::trace
