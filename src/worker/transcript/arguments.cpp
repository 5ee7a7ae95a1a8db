#include "worker/transcript/arguments.hpp"

#include <cstring>

#include <CL/cl.h>
#include <fmt/format.h>

#include "cl/properties.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t largest_input = std::size_t{64} << 10;
constexpr std::size_t largest_answer_kept = 2048;

std::string decimal(std::uint64_t number) { return fmt::format("{}{}", number, number > INT64_MAX ? "ULL" : ""); }

template <class T> std::uint64_t list_length(std::uint64_t address) {
    std::uint64_t count = 0;
    while (pointer_from<T>(address)[count] != 0) {
        count += 2;
    }
    return count + 1;
}

} // namespace

CallSource::CallSource(Symbols& symbols, Entry entry, std::span<const std::uint64_t> arguments, int first_slot,
                       std::string counter)
    : symbols_(symbols), entry_(entry), info_(info_of(entry)), arguments_(arguments.begin(), arguments.end()),
      first_slot_(first_slot), counter_(std::move(counter)) {
    Strings spelled;
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
        spelled.push_back(argument(index));
    }
    std::string target = "status = ";
    if (!info_.makes.empty()) {
        made_name_ = symbols_.fresh(info_.makes, c_type_of(info_.makes));
        target = made_name_ + " = ";
    } else if (entry == Entry::clSVMAlloc || info_.name.starts_with("clEnqueueMap")) {
        pointer_name_ = symbols_.fresh(entry == Entry::clSVMAlloc ? "shared" : "mapped", "unsigned char*");
        target = pointer_name_ + " = ";
    } else if (entry == Entry::clSVMFree || info_.name.starts_with("clGetExtension")) {
        target = "(void)";
    }
    text_ = fmt::format("{}{}({})", target, info_.name, join(spelled, ", "));
}

std::uint64_t CallSource::named(std::string_view name) const {
    const auto found = std::ranges::find(info_.parameters, name, &Parameter::name);
    return found == info_.parameters.end() ? 0 : arguments_[static_cast<std::size_t>(found - info_.parameters.begin())];
}

template <class T, class Spell>
std::string CallSource::array(const std::string& type, std::uint64_t address, std::uint64_t count, Spell spell) {
    Strings items;
    // A probe may give a list with a count of 0, to see it refused.
    for (const T item :
         std::span(pointer_from<T>(address), static_cast<std::size_t>(std::max<std::uint64_t>(count, 1)))) {
        items.push_back(spell(item));
    }
    return fmt::format("({}[]){{{}}}", type, join(items, ", "));
}

std::string CallSource::argument(std::size_t index) {
    const Parameter& parameter = info_.parameters[index];
    const std::uint64_t value = arguments_[index];
    switch (parameter.kind) {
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
    default:
        return parameter.name == "errcode_ret" ? "&status" : value == 0 ? "NULL" : pointer(index);
    }
}

std::string CallSource::pointer(std::size_t index) {
    const Parameter& parameter = info_.parameters[index];
    const std::string_view name = parameter.name;
    const std::uint64_t value = arguments_[index];
    if (parameter.kind == Kind::text) {
        return symbols_.text(pointer_from<char>(value));
    }
    if (parameter.kind == Kind::sizes) {
        return array<std::size_t>(
            "size_t", value, contains(name, "_work_") ? std::min<std::uint64_t>(named("work_dim"), 3) : 3, decimal);
    }
    if (parameter.kind == Kind::handles) {
        return array<std::uintptr_t>(c_type_of(parameter.object), value, arguments_[index - 1],
                                     [&](std::uint64_t handle) { return symbols_.handle(handle); });
    }
    if (parameter.kind == Kind::event_out) {
        made_name_ = symbols_.fresh("event", "cl_event");
        return "&" + made_name_;
    }
    if (auto spelled = structure(index)) {
        return *spelled;
    }
    if (name.ends_with("ptr") || name == "svm_pointer" || name == "args" || name == "arg_value") {
        return host_memory(index);
    }
    if (name == "param_value" && info_.name.starts_with("clGet") && named("param_name") != CL_PROGRAM_BINARIES) {
        return output(index, static_cast<std::size_t>(arguments_[index - 1]));
    }
    if (name == "platforms" || name == "devices" || name == "out_devices" || name == "image_formats") {
        return output(index, static_cast<std::size_t>(arguments_[index - 1]) * sizeof(std::uint64_t));
    }
    if (name.starts_with("num_") || name.ends_with("_ret") || name.ends_with("_pitch") || name.ends_with("timestamp")) {
        return output(index, name.starts_with("num_")      ? sizeof(cl_uint)
                             : name.ends_with("timestamp") ? sizeof(cl_ulong)
                                                           : sizeof(std::size_t));
    }
    throw Inexpressible{fmt::format("gives {} a {} that cannot be written as C", info_.name, name)};
}

std::optional<std::string> CallSource::structure(std::size_t index) {
    const std::string_view name = info_.parameters[index].name;
    const std::uint64_t value = arguments_[index];
    if (name == "properties" && info_.makes == "context") {
        return array<cl_context_properties>(
            "cl_context_properties", value, list_length<cl_context_properties>(value), [&](auto item) {
                const auto handle = symbols_.known_handle(static_cast<std::uintptr_t>(item));
                return handle ? "(cl_context_properties)" + *handle : fmt::format("{:#x}", item);
            });
    }
    if (name.ends_with("properties") && entry_ != Entry::clCreateSubDevices) {
        return array<cl_ulong>("cl_ulong", value, list_length<cl_ulong>(value),
                               [](cl_ulong item) { return fmt::format("{:#x}", item); });
    }
    if (name == "image_format") {
        const auto& format = *pointer_from<cl_image_format>(value);
        return fmt::format("&(cl_image_format){{{:#x}, {:#x}}}", format.image_channel_order,
                           format.image_channel_data_type);
    }
    if (name == "image_desc") {
        const auto& shape = *pointer_from<cl_image_desc>(value);
        return fmt::format("&(cl_image_desc){{.image_type = {:#x}, .image_width = {}, .image_height = {}, .image_depth "
                           "= {}, .image_row_pitch = {}}}",
                           shape.image_type, shape.image_width, shape.image_height, shape.image_depth,
                           shape.image_row_pitch);
    }
    if (name == "buffer_create_info" || name == "sizes" ||
        (name == "lengths" && entry_ == Entry::clCreateProgramWithSource)) {
        return array<std::size_t>("size_t", value, name == "buffer_create_info" ? 2 : arguments_[1], decimal);
    }
    if (name == "pattern" || name == "il" || name == "fill_color") {
        return copy_of(value, name == "fill_color" ? sizeof(cl_uint4) : arguments_[index + 1]);
    }
    if (name == "strings" || name == "header_include_names") {
        return sources(index);
    }
    if (name == "svm_pointers") {
        return array<std::uintptr_t>(
            entry_ == Entry::clEnqueueSVMFree ? "void*" : "const void*", value, arguments_[index - 1],
            [&](std::uint64_t address) { return symbols_.known_memory(address).value_or("NULL"); });
    }
    if (entry_ == Entry::clSetEventCallback) {
        return name == "pfn_notify" ? "count_call" : counter_;
    }
    return name == "user_func" ? std::optional<std::string>("do_nothing") : std::nullopt;
}

std::string CallSource::sources(std::size_t index) {
    const bool has_lengths = named("lengths") != 0;
    std::size_t position = 0;
    return array<const char*>(
        "const char*", arguments_[index], named("count") + named("num_input_headers"), [&](const char* piece) {
            // What lies past a length is kept, since a driver that reads it is what the probe looks for.
            const std::size_t length = has_lengths ? pointer_from<std::size_t>(named("lengths"))[position++] : 0;
            return symbols_.text({piece, std::max(length, std::strlen(piece))});
        });
}

std::string CallSource::copy_of(std::uint64_t address, std::uint64_t size) {
    // Spelled out, since the call may be in a loop that must allocate nothing.
    return size <= largest_input
               ? symbols_.constant({pointer_from<std::uint8_t>(address), static_cast<std::size_t>(size)})
               : throw Inexpressible{"has more data than a source file should hold"};
}

std::string CallSource::host_memory(std::size_t index) {
    const std::uint64_t address = arguments_[index];
    if (auto known = symbols_.known_memory(address)) {
        return *known;
    }
    if (entry_ == Entry::clSetKernelArg) {
        const std::uint64_t size = named("arg_size");
        const auto handle =
            size >= sizeof(cl_uint) ? symbols_.known_handle(*pointer_from<std::uintptr_t>(address)) : std::nullopt;
        return handle && size >= sizeof(cl_mem) ? "&" + *handle
               : size == sizeof(cl_uint)        ? fmt::format("number({})", *pointer_from<cl_uint>(address))
                                                : copy_of(address, size);
    }
    const std::uint64_t size = named("size");
    if (size == 0) {
        throw Inexpressible{fmt::format("gives {} host memory of unknown size", info_.name)};
    }
    // Memory from outside the vocabulary is never looked at again.
    return contains(info_.name, "Read") ? fmt::format("new_host({0}, same({0}, 0))", size)
                                        : "(void*)" + copy_of(address, size);
}

std::string CallSource::output(std::size_t index, std::size_t size) {
    if (auto known = symbols_.known_memory(arguments_[index])) {
        uses_host_memory_ = true;
        return info_.parameters[index].name == "param_value" ? *known : "(void*)(" + *known + ")";
    }
    outputs_.push_back({first_slot_ + static_cast<int>(outputs_.size()), arguments_[index], size});
    return fmt::format("room({}, {})", outputs_.back().slot, size);
}

std::vector<int> CallSource::slots() const {
    std::vector<int> numbers;
    std::ranges::transform(outputs_, std::back_inserter(numbers), &Output::slot);
    return numbers;
}

void CallSource::returned(std::uint64_t made) {
    for (const Output& answer : outputs_) {
        const auto* bytes = pointer_from<std::uint8_t>(answer.address);
        const bool is_list = entry_ == Entry::clGetDeviceIDs || entry_ == Entry::clGetPlatformIDs;
        const std::size_t size =
            std::min(is_list && answer.size > 4 ? answer.size / 8 * sizeof(void*) : answer.size, largest_answer_kept);
        symbols_.add_answer({answer.slot,
                             size == 4 || size == 8 ? size : 0,
                             entry_ == Entry::clGetEventProfilingInfo && size == 8,
                             {bytes, bytes + size}});
    }
    const std::uint64_t event = named("event");
    if (!info_.makes.empty() && made != 0) {
        symbols_.bind_handle(made, entry_ == Entry::clCreateUserEvent ? "gate" : info_.makes, made_name_);
    } else if (!made_name_.empty() && event != 0) {
        symbols_.bind_handle(*pointer_from<std::uintptr_t>(event), "event", made_name_);
    }
    if (!pointer_name_.empty() && made != 0) {
        constexpr std::uint64_t mapped_image_size = 16384;
        symbols_.bind_memory(made, named("size") != 0 ? named("size") : mapped_image_size, pointer_name_);
    }
}

} // namespace cldoctor
