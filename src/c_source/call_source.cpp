#include "c_source/call_source.hpp"

#include <cstring>

#include <fmt/core.h>

#include "opencl/properties.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t largest_input = std::size_t{64} << 10;
constexpr std::size_t largest_answer_kept = 2048;

std::string decimal(std::uint64_t number) { return fmt::format("{}{}", number, number > INT64_MAX ? "ULL" : ""); }

/// Of a list of names and values, with the 0 that ends it.
template <class T> std::size_t property_list_length(const T* list) {
    std::size_t count = 0;
    while (list[count] != 0) {
        count += 2;
    }
    return count + 1;
}

std::string image_description(const cl_image_desc& image, const std::string& buffer) {
    return fmt::format("&(cl_image_desc){{.image_type = {:#x}, .image_width = {}, .image_height = {}, .image_depth = "
                       "{}, .image_array_size = {}, .image_row_pitch = {}, .buffer = {}}}",
                       image.image_type, image.image_width, image.image_height, image.image_depth,
                       image.image_array_size, image.image_row_pitch, buffer);
}

} // namespace

CallSource::CallSource(Symbols& symbols, const Call& call, int first_slot, std::string counter)
    : symbols_(symbols), call_(call), first_slot_(first_slot), counter_(std::move(counter)) {
    const EntryInfo& info = call.info;
    Strings spelled;
    for (ParameterIndex index = 0; index < info.parameter_count; ++index) {
        spelled.push_back(argument(index));
    }
    std::string target = info.returns_status ? "status = " : "(void)";
    if (info.makes != ObjectType::none) {
        made_name_ = symbols_.fresh(object_name(info.makes), c_type_of(info.makes));
        target = made_name_ + " = ";
    } else if (info.returns_memory) {
        pointer_name_ = symbols_.fresh(info.enqueues() ? "mapped" : "shared", "unsigned char*");
        target = pointer_name_ + " = ";
    }
    text_ = fmt::format("{}{}({})", target, info.name, join(spelled, ", "));
}

Inexpressible CallSource::cannot_write(ParameterIndex index) const {
    return {
        fmt::format("gives {} a {} that cannot be written as C", call_.info.name, call_.info.parameters()[index].name)};
}

template <class T, class Spell>
std::string CallSource::array(const std::string& type, ParameterIndex index, std::size_t count, Spell spell) {
    Strings items;
    // A probe may give a list with a count of 0, to see it refused.
    for (const T item : std::span(call_.get<const T*>(index), std::max<std::size_t>(count, 1))) {
        items.push_back(spell(item));
    }
    return fmt::format("({}[]){{{}}}", type, join(items, ", "));
}

std::string CallSource::argument(ParameterIndex index) {
    const auto value = call_.get<std::uint64_t>(index);
    switch (call_.info.parameters()[index].kind) {
    case Kind::number:
        return decimal(value);
    case Kind::status:
        return value == CL_COMPLETE ? "CL_COMPLETE" : std::to_string(static_cast<std::int32_t>(value));
    case Kind::flags:
        return fmt::format("{:#x}", value);
    case Kind::property:
        // By number, since older headers lack some names.
        return fmt::format("{:#x} /* {} */", value, property_name(static_cast<std::uint32_t>(value)));
    case Kind::handle:
        return symbols_.handle(value);
    case Kind::status_out:
        return "&status";
    default:
        return value == 0 ? "NULL" : pointer(index);
    }
}

std::string CallSource::pointer(ParameterIndex index) {
    const Parameter& parameter = call_.info.parameters()[index];
    const std::size_t length = call_.length_of(index);
    switch (parameter.kind) {
    case Kind::text:
        return symbols_.text(call_.get<const char*>(index));
    case Kind::texts:
        return sources(index);
    case Kind::bytes:
        return copy_of(index);
    case Kind::sizes:
    case Kind::size_list:
        return array<std::size_t>("size_t", index, length, decimal);
    case Kind::handles:
        return array<std::uintptr_t>(c_type_of(parameter.object), index, length,
                                     [&](std::uint64_t handle) { return symbols_.handle(handle); });
    case Kind::event_out:
        made_name_ = symbols_.fresh("event", "cl_event");
        return "&" + made_name_;
    case Kind::output:
        return output(index);
    case Kind::host_memory:
    case Kind::svm:
    case Kind::kernel_argument:
        return host_memory(index);
    case Kind::svm_list:
        return array<std::uintptr_t>(
            call_.entry == Entry::clEnqueueSVMFree ? "void*" : "const void*", index, length,
            [&](std::uint64_t address) { return symbols_.known_memory(address).value_or("NULL"); });
    case Kind::context_properties:
        return context_properties(index);
    case Kind::property_list:
        return array<cl_ulong>("cl_ulong", index, property_list_length(call_.get<const cl_ulong*>(index)),
                               [](cl_ulong item) { return fmt::format("{:#x}", item); });
    case Kind::image_format: {
        const auto& format = *call_.get<const cl_image_format*>(index);
        return fmt::format("&(cl_image_format){{{:#x}, {:#x}}}", format.image_channel_order,
                           format.image_channel_data_type);
    }
    case Kind::image_description: {
        const auto& image = *call_.get<const cl_image_desc*>(index);
        return image_description(image, symbols_.handle(word_of(image.buffer)));
    }
    default:
        break;
    }
    if (call_.entry == Entry::clSetEventCallback) {
        return parameter.kind == Kind::callback ? "count_call" : counter_;
    }
    if (call_.entry == Entry::clEnqueueNativeKernel && parameter.kind == Kind::callback) {
        return "do_nothing";
    }
    throw cannot_write(index);
}

std::string CallSource::context_properties(ParameterIndex index) {
    const std::size_t length = property_list_length(call_.get<const cl_context_properties*>(index));
    return array<cl_context_properties>("cl_context_properties", index, length, [&](cl_context_properties item) {
        const auto handle = symbols_.known_handle(static_cast<std::uintptr_t>(item));
        return handle ? "(cl_context_properties)" + *handle : fmt::format("{:#x}", item);
    });
}

std::string CallSource::sources(ParameterIndex index) {
    const auto create = call_.as<api::clCreateProgramWithSource>();
    const std::size_t* lengths = create ? create->lengths : nullptr;
    return array<const char*>("const char*", index, call_.length_of(index), [&](const char* piece) {
        // What lies past a length is kept, since a driver that reads it is what the probe looks for.
        const std::size_t length = lengths != nullptr ? *lengths++ : 0;
        return symbols_.text({piece, std::max(length, std::strlen(piece))});
    });
}

std::string CallSource::copy_of(ParameterIndex index) {
    if (call_.length_of(index) > largest_input) {
        throw Inexpressible{"has more data than a source file should hold"};
    }
    // Spelled out, since the call may be in a loop that must allocate nothing.
    return symbols_.constant({call_.get<const std::uint8_t*>(index), call_.length_of(index)});
}

std::string CallSource::host_memory(ParameterIndex index) {
    if (auto known = symbols_.known_memory(call_.get<std::uint64_t>(index))) {
        return *known;
    }
    if (const auto set = call_.as<api::clSetKernelArg>()) {
        const auto handle = set->arg_size >= sizeof(cl_mem)
                                ? symbols_.known_handle(*static_cast<const std::uintptr_t*>(set->arg_value))
                                : std::nullopt;
        if (handle) {
            return "&" + *handle;
        }
        return set->arg_size == sizeof(cl_uint)
                   ? fmt::format("number({})", *static_cast<const cl_uint*>(set->arg_value))
                   : copy_of(index);
    }
    const std::size_t size = call_.length_of(index);
    if (size == 0) {
        throw Inexpressible{fmt::format("gives {} host memory of unknown size", call_.info.name)};
    }
    // Memory from outside the vocabulary is never looked at again.
    return call_.info.parameters()[index].access == Access::write ? fmt::format("new_host({0}, same({0}, 0))", size)
                                                                  : "(void*)" + copy_of(index);
}

std::string CallSource::output(ParameterIndex index) {
    const bool is_answer = index == call_.info.query_answer;
    if (is_answer && call_.query_name() == CL_PROGRAM_BINARIES) {
        throw cannot_write(index);
    }
    if (auto known = symbols_.known_memory(call_.get<std::uint64_t>(index))) {
        uses_host_memory_ = true;
        return is_answer ? *known : "(void*)(" + *known + ")";
    }
    outputs_.push_back({first_slot_ + static_cast<int>(outputs_.size()), index});
    // A list of handles gets room for either word size.
    const Parameter& parameter = call_.info.parameters()[index];
    const std::size_t element = parameter.object != ObjectType::none ? sizeof(std::uint64_t) : parameter.element_size;
    return fmt::format("room({}, {})", outputs_.back().slot, call_.length_of(index) * element);
}

std::vector<int> CallSource::slots() const {
    std::vector<int> numbers;
    std::ranges::transform(outputs_, std::back_inserter(numbers), &Output::slot);
    return numbers;
}

void CallSource::returned(void* result) {
    const EntryInfo& info = call_.info;
    for (const auto [slot, index] : outputs_) {
        const auto* const bytes = call_.get<const std::uint8_t*>(index);
        const std::size_t size =
            std::min(call_.length_of(index) * info.parameters()[index].element_size, largest_answer_kept);
        symbols_.add_answer({slot,
                             size == 4 || size == 8 ? size : 0,
                             call_.entry == Entry::clGetEventProfilingInfo && size == 8,
                             {bytes, bytes + size}});
    }
    if (info.makes != ObjectType::none && result != nullptr) {
        symbols_.bind_handle(word_of(result),
                             call_.entry == Entry::clCreateUserEvent ? "gate" : object_name(info.makes), made_name_);
    } else if (call_.event() != nullptr) {
        symbols_.bind_handle(word_of(call_.event()), "event", made_name_);
    }
    if (!pointer_name_.empty() && result != nullptr) {
        constexpr std::uint64_t mapped_image_size = 16384;
        const auto size = call_.get<std::uint64_t>(info.returned_size);
        symbols_.bind_memory(word_of(result), size != 0 ? size : mapped_image_size, pointer_name_);
    }
}

} // namespace cldoctor
