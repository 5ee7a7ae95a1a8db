#include "layer/sanitize/twin_arguments.hpp"

#include <fmt/core.h>

namespace cldoctor::trace {
namespace {

/// What a driver may leave between the arguments in local memory.
constexpr std::uint64_t local_padding = 128;

bool is_global(ParameterUse use) { return use == ParameterUse::read_buffer || use == ParameterUse::written_buffer; }

} // namespace

TwinArguments::TwinArguments(const TwinProgram& program, const BuiltKernel& twin, const KernelState& kernel,
                             const KernelOrigin& origin)
    : program_(program), twin_(twin), kernel_(kernel), origin_(origin) {
    const std::vector<ParameterUse>& parameters = twin.described->parameters;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Argument given = index < kernel.arguments.size() ? kernel.arguments[index] : Argument();
        if (given.size == 0 || origin.uses_svm || !origin.values.contains(static_cast<cl_uint>(index))) {
            throw NoTwin{"it uses shared virtual memory, or an argument was never set"};
        }
        cl_mem memory = given.memory();
        if (parameters[index] == ParameterUse::local_memory) {
            pointers_.push_back({.index = index, .use = parameters[index], .size = given.size});
        } else if (parameters[index] != ParameterUse::value && memory != nullptr) {
            const auto flags = memory_info<cl_mem_flags>(memory, CL_MEM_FLAGS);
            pointers_.push_back({index, parameters[index], whole_memory_of(memory),
                                 memory_info<std::size_t>(memory, CL_MEM_OFFSET),
                                 memory_info<std::size_t>(memory, CL_MEM_SIZE),
                                 ((flags & CL_MEM_READ_ONLY) != 0 ? bit_of(TwinFlag::no_writes) : 0) |
                                     ((flags & CL_MEM_WRITE_ONLY) != 0 ? bit_of(TwinFlag::no_reads) : 0)});
        } else if (parameters[index] != ParameterUse::value && given.bits != 0) {
            throw NoTwin{fmt::format("argument {} is a released buffer, or one from an extension", index)};
        } else if (parameters[index] != ParameterUse::value) {
            pointers_.push_back({index, parameters[index]});
        }
    }
}

bool TwinArguments::add_written_bits(WrittenBits& bits, cl_device_id device) {
    bool lacks_room = false;
    for (Pointer& pointer : pointers_) {
        if (is_global(pointer.use) && pointer.whole != nullptr) {
            pointer.bits = bits.bits_of(pointer.whole, device, lacks_room);
            pointer.flags |= pointer.bits != nullptr ? bit_of(TwinFlag::has_bits) : 0;
        }
    }
    return !lacks_room;
}

bool TwinArguments::add_slots(QueueChecks& queue, Held<cl_event>& cleared) {
    // Arguments that are parts of one buffer share slots, which are needed if any of them is written.
    std::uint64_t covered = 0;
    std::vector<Pointer*> with_slots;
    for (const Pointer& written : pointers_) {
        const auto shares = [&](const Pointer& other) { return is_global(other.use) && other.whole == written.whole; };
        if (written.use != ParameterUse::written_buffer || written.whole == nullptr ||
            std::ranges::count(with_slots, &written) > 0) {
            continue;
        }
        std::uint64_t start = written.start;
        std::uint64_t end = 0;
        for (const Pointer& other : pointers_) {
            start = shares(other) ? std::min(start, other.start) : start;
            end = shares(other) ? std::max(end, other.start + other.size) : end;
        }
        for (Pointer& other : pointers_) {
            if (shares(other)) {
                with_slots.emplace_back(&other)->slot_position = covered + other.start - start;
            }
        }
        covered += (end - start + 127) / 128 * 128;
    }
    slots = covered != 0 && covered / 4 <= UINT32_MAX ? queue.slots_for(2 * covered, cleared) : nullptr;
    for (Pointer* const pointer : with_slots) {
        pointer->flags |= slots != nullptr ? bit_of(TwinFlag::has_slots) : 0;
    }
    return covered == 0 || slots != nullptr;
}

Checks TwinArguments::add_local_shadows(Checks wanted) {
    std::uint64_t bytes = twin_.described->local_bytes;
    std::uint64_t taken = program_.local_header + local_padding;
    for (Pointer& pointer : pointers_) {
        if (pointer.use == ParameterUse::local_memory) {
            pointer.start = pointer.slot_position = bytes;
            bytes += (pointer.size + 63) / 64 * 64;
            taken += pointer.size + local_padding;
        }
    }
    const Checks both = bit_of(Check::unset) | bit_of(Check::races);
    const Checks given = (wanted & both) == 0                                      ? 0
                         : taken + bytes / 8 + 2 * bytes <= twin_.free_local_bytes ? wanted & both
                         : taken + bytes / 8 <= twin_.free_local_bytes             ? wanted & bit_of(Check::unset)
                                                                                   : 0;
    local_flags_ = ((given & bit_of(Check::unset)) != 0 ? bit_of(TwinFlag::has_bits) : 0) |
                   ((given & bit_of(Check::races)) != 0 ? bit_of(TwinFlag::has_slots) : 0);
    shadowed_local_bytes_ = given != 0 ? bytes : 0;
    local_shadow_size_ = shadowed_local_bytes_ / 8 + ((given & bit_of(Check::races)) != 0 ? 2 * bytes : 0);
    for (Pointer& pointer : pointers_) {
        pointer.flags |= pointer.use == ParameterUse::local_memory ? local_flags_ : 0;
    }
    return bytes != 0 ? wanted & both & ~given : 0;
}

void TwinArguments::set(cl_mem table, std::uint64_t launch, std::uint64_t flags) const {
    cl_uint index = 0;
    const auto add = [&](std::size_t size, const void* value) {
        if (const cl_int status = next.clSetKernelArg(twin_.kernel.get(), index++, size, value); status != CL_SUCCESS) {
            throw NoTwin{fmt::format("the driver refused an argument of its twin with error {}", status)};
        }
    };
    const auto add_buffer = [&](cl_mem buffer) { add(sizeof(cl_mem), buffer != nullptr ? &buffer : &table); };
    const auto add_words = [&](std::uint64_t first, std::uint64_t second) {
        const cl_ulong2 words{{first, second}};
        add(sizeof(words), &words);
    };
    while (index < twin_.described->parameters.size()) {
        const std::string& value = origin_.values.at(index);
        add(kernel_.arguments[index].size, value.empty() ? nullptr : value.data());
    }
    add_buffer(table);
    add_buffer(slots != nullptr ? slots->buffer.get() : nullptr);
    add(static_cast<std::size_t>(program_.local_header + local_shadow_size_), nullptr);
    add_words(launch, flags | local_flags_ | (slots != nullptr ? slots->tag : 0) << 8 |
                          std::min<std::uint64_t>(twin_.step, 255) << 16 | shadowed_local_bytes_ << 32);
    for (const Pointer& pointer : pointers_) {
        add_words(pointer.size | pointer.flags << 56, pointer.slot_position / 4 | pointer.start / 4 << 32);
        if (is_global(pointer.use)) {
            add_buffer(pointer.bits.get());
        }
    }
}

void TwinArguments::describe(TwinLaunch& launch) const {
    for (std::size_t index = 0; index < std::min(kernel_.arguments.size(), launch.arguments.size()); ++index) {
        launch.arguments[index] = kernel_.arguments[index].bits;
    }
    for (const Pointer& pointer : pointers_) {
        if (pointer.index < launch.arguments.size()) {
            launch.arguments[pointer.index] = pointer.size;
        }
    }
}

} // namespace cldoctor::trace
