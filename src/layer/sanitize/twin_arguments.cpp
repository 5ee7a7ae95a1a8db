#include "layer/sanitize/twin_arguments.hpp"

namespace cldoctor::trace {

TwinArguments::TwinArguments(const BuiltKernel& twin, const KernelState& kernel, const KernelOrigin& origin)
    : twin_(twin), kernel_(kernel), origin_(origin) {
    const std::vector<ParameterUse>& parameters = twin.described->parameters;
    layout.step = twin.step;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Argument given = index < kernel.arguments.size() ? kernel.arguments[index] : Argument();
        if (given.size == 0 || origin.uses_svm || !origin.values.contains(static_cast<cl_uint>(index))) {
            throw NoTwin{"it uses shared virtual memory, or an argument was never set"};
        }
        cl_mem memory = given.memory();
        if (parameters[index] == ParameterUse::local_memory) {
            layout.pointers.push_back({.index = index, .use = parameters[index], .size = given.size});
        } else if (parameters[index] != ParameterUse::value && memory != nullptr) {
            const auto flags = memory_info<cl_mem_flags>(memory, CL_MEM_FLAGS);
            layout.pointers.push_back({index, parameters[index], word_of(whole_memory_of(memory)),
                                       memory_info<std::size_t>(memory, CL_MEM_OFFSET),
                                       memory_info<std::size_t>(memory, CL_MEM_SIZE),
                                       ((flags & CL_MEM_READ_ONLY) != 0 ? bit_of(TwinFlag::no_writes) : 0) |
                                           ((flags & CL_MEM_WRITE_ONLY) != 0 ? bit_of(TwinFlag::no_reads) : 0)});
        } else if (parameters[index] != ParameterUse::value && given.bits != 0) {
            throw NoTwin{fmt::format("argument {} is a released buffer, or one from an extension", index)};
        } else if (parameters[index] != ParameterUse::value) {
            layout.pointers.push_back({index, parameters[index]});
        }
    }
}

bool TwinArguments::add_written_bits(WrittenBits& bits, cl_device_id device) {
    bool lacks_room = false;
    for (TwinPointer& pointer : layout.pointers) {
        if (pointer.is_global() && pointer.whole != 0) {
            const auto& kept = bits_[pointer.index] =
                bits.bits_of(from_word<cl_mem>(pointer.whole), device, lacks_room);
            pointer.flags |= kept != nullptr ? bit_of(TwinFlag::has_bits) : 0;
        }
    }
    return !lacks_room;
}

bool TwinArguments::add_slots(QueueChecks& queue, Held<cl_event>& cleared) {
    const std::uint64_t bytes = layout.place_slots();
    slots = bytes != 0 && bytes <= most_slot_bytes ? queue.slots_for(bytes, cleared) : nullptr;
    if (slots != nullptr) {
        layout.use_slots(slots->tag);
    }
    return bytes == 0 || slots != nullptr;
}

void TwinArguments::set(cl_mem table) const {
    cl_uint index = 0;
    const auto add = [&](std::size_t size, const void* value) {
        if (const cl_int status = next.clSetKernelArg(twin_.kernel.get(), index++, size, value); status != CL_SUCCESS) {
            throw NoTwin{fmt::format("the driver refused an argument of its twin with error {}", status)};
        }
    };
    while (index < twin_.described->parameters.size()) {
        const std::string& value = origin_.values.at(index);
        add(kernel_.arguments[index].size, value.empty() ? nullptr : value.data());
    }
    for (const auto& [kind, words] : layout.arguments()) {
        using Kind = TwinArgument::Kind;
        if (kind == Kind::words) {
            add(sizeof(words), words.data());
        } else if (kind == Kind::local_memory) {
            add(static_cast<std::size_t>(words.front()), nullptr);
        } else {
            cl_mem buffer = kind == Kind::slots && slots != nullptr               ? slots->buffer.get()
                            : kind == Kind::bits && bits_.contains(words.front()) ? bits_.at(words.front()).get()
                                                                                  : nullptr;
            add(sizeof(cl_mem), buffer != nullptr ? &buffer : &table);
        }
    }
}

void TwinArguments::describe(TwinLaunch& launch) const {
    for (std::size_t index = 0; index < std::min(kernel_.arguments.size(), launch.arguments.size()); ++index) {
        launch.arguments[index] = kernel_.arguments[index].bits;
    }
    for (const TwinPointer& pointer : layout.pointers) {
        if (pointer.index < launch.arguments.size()) {
            launch.arguments[pointer.index] = pointer.size;
        }
    }
}

} // namespace cldoctor::trace
