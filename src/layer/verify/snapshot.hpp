#pragma once

#include "layer/programs.hpp"
#include "layer/sanitize/held.hpp"
#include "layer/unwritten.hpp"

namespace cldoctor::trace {

/// Why a launch cannot be captured, and what would change that.
struct Uncapturable {
    std::string reason;
};

/// Reads the arguments of one launch. The constructor and `read_memory` throw Uncapturable.
class Snapshot {
public:
    /// The memory of one or more arguments.
    struct Region {
        std::size_t argument = 0;
        cl_mem memory = nullptr; ///< What is read, from `offset` on.
        std::size_t offset = 0;
        cl_mem whole = nullptr;
        ByteRange range;                                 ///< In the whole.
        std::optional<std::array<std::size_t, 3>> sides; ///< Of an image.
        cl_mem earlier = nullptr; ///< A buffer that has what it held before the launch, once it may hold that no more.

        // These stand in for `memory` and `earlier` if it is an allocation.
        void* allocation = nullptr;
        void* earlier_allocation = nullptr;
        decltype(&::clEnqueueSVMMemcpy) copy = nullptr;
    };

    Snapshot(const Call& call, const KernelState& kernel, const KernelOrigin& recipe, Objects& objects, bool bypassed);

    [[nodiscard]] std::uint64_t memory_size() const;

    /// The arguments with their contents before the launch, once these events have completed.
    std::vector<LaunchArgument> read_arguments(std::span<void* const> events, UnwrittenMemory& unwritten) const;
    /// The contents of each argument that has memory of its own.
    [[nodiscard]] Strings read_memory(std::span<void* const> events) const;

    /// For each buffer that is an argument's own, what changed. One with scattered changes is left out.
    [[nodiscard]] std::vector<SeenWrite> writes_between(const std::vector<LaunchArgument>& before,
                                                        const Strings& after) const;

    [[nodiscard]] bool has_allocations() const {
        return std::ranges::count(regions_, nullptr, &Region::allocation) < std::ssize(regions_);
    }
    /// For each argument that points into the middle of an allocation, how many bytes in.
    [[nodiscard]] const std::map<std::size_t, std::uint64_t>& leads() const { return leads_; }

    /// Without the contents of their memory.
    [[nodiscard]] const std::vector<LaunchArgument>& arguments() const { return arguments_; }
    [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
    /// A new buffer with the region's contents, once these events have completed. Throws Uncapturable.
    [[nodiscard]] Held<cl_mem> copy_of(const Region& region, std::span<void* const> events) const;

    /// The region that holds this argument's memory.
    Region& region_of(std::size_t argument) {
        return *std::ranges::find(regions_, arguments_.at(argument).shares.value_or(argument), &Region::argument);
    }

private:
    void add_memory(std::size_t index, cl_mem memory);
    void add_allocation(std::size_t index, const void* pointer, Objects& objects);
    void add_image(std::size_t index, cl_mem image, cl_mem_object_type type);
    void join_overlapping_buffers();
    std::string read(const Region& region, std::span<void* const> events) const;

    cl_command_queue queue_;
    std::vector<LaunchArgument> arguments_;
    std::vector<Region> regions_;
    std::map<std::size_t, std::uint64_t> leads_;
};

} // namespace cldoctor::trace
