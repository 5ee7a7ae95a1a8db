#include "front/rules/kernel/device_wording.hpp"

#include <bit>

#include <fmt/core.h>

#include "front/facts/oclgrind_log.hpp"

namespace cldoctor {
namespace {

using kernel_model::AddressSpace;
using kernel_model::Type;
using trace::DeviceFault;
using FaultKind = trace::TwinFaultKind;

/// What the object is an array of, or null.
const Type* element_of(const DeviceFault& fault) {
    const Type* type = fault.object ? fault.object->type->inner.get() : nullptr;
    while (type != nullptr && type->kind == Type::Kind::array) {
        type = type->inner.get();
    }
    return type != nullptr && type->size != 0 ? type : nullptr;
}

bool is_in_local_memory(const DeviceFault& fault) {
    return fault.object &&
           (fault.argument && fault.object->type->inner ? fault.object->type->inner : fault.object->type)->space ==
               AddressSpace::local;
}

std::string object_phrase(const DeviceFault& fault) {
    return !fault.object    ? "memory"
           : fault.argument ? fmt::format("`{}` (argument {})", fault.object->name, *fault.argument)
                            : "`" + fault.object->name + "`";
}

/// "element 5 of `in`", or "byte 2 of `in`".
std::string part_phrase(const DeviceFault& fault) {
    const auto offset = static_cast<std::int64_t>(fault.record.values[0]);
    const Type* const element = element_of(fault);
    if (element == nullptr) {
        return offset == 0 ? object_phrase(fault) : fmt::format("byte {} of {}", offset, object_phrase(fault));
    }
    const auto size = static_cast<std::int64_t>(element->size);
    return fmt::format("element {} of {}", (offset < 0 ? offset - size + 1 : offset) / size, object_phrase(fault));
}

std::string verb_of(const kernel_model::twin::Site& site) {
    return site.is_atomic && site.writes ? "atomically updates"
           : !site.writes                ? "reads"
           : site.reads                  ? "updates"
                                         : "writes";
}

std::string item_phrase(const trace::WorkItem& item, const DeviceFault& fault) {
    const std::size_t count = std::clamp<std::size_t>(fault.launch.dimensions, 1, 3);
    const std::string numbers = join(decimals(std::span(item).first(count)), ", ");
    return "work-item " + (count > 1 ? "(" + numbers + ")" : numbers);
}

std::uint64_t items_in(const DeviceFault& fault) {
    std::uint64_t items = 1;
    std::ranges::for_each(fault.launch.global, [&](std::uint64_t size) { items *= std::max<std::uint64_t>(size, 1); });
    return items;
}

/// Whether the host seems to lay the buffer's elements out otherwise than the kernel.
bool has_other_layout(const DeviceFault& fault) {
    const Type* const element = element_of(fault);
    const std::uint64_t size = fault.record.values[2];
    if (!fault.argument || element == nullptr || (element->kind != Type::Kind::record && element->width != 3) ||
        fault.record.values[0] / element->size >= std::max(items_in(fault), size / element->size + 1)) {
        return false;
    }
    std::size_t members = element->is_number() ? element->size / 4 * 3 : 0;
    std::ranges::for_each(element->members, [&](const Type::Member& member) {
        members += member.type->is_number() ? size_of(member.type->scalar) * member.type->width : member.type->size;
    });
    const std::uint64_t for_each_item = size % items_in(fault) == 0 ? size / items_in(fault) : 0;
    return size % element->size != 0 || (for_each_item >= members && for_each_item < element->size);
}

std::string outside_phrase(const DeviceFault& fault) {
    const auto& [offset, size, object_size] = fault.record.values;
    const std::string verb = verb_of(fault.at.site);
    if (!fault.object) {
        return verb + " through a pointer that is null, or lies in none of its arguments";
    }
    const Type* const element = element_of(fault);
    const std::string distance = trace::offset_phrase(static_cast<std::int64_t>(offset), static_cast<std::size_t>(size),
                                                      static_cast<std::size_t>(object_size));
    if (element == nullptr || size > element->size || object_size % element->size != 0) {
        return fmt::format("{} {} of {}, {}", verb, counted(static_cast<std::size_t>(size), "byte"),
                           object_phrase(fault), distance);
    }
    return fmt::format("{} {}, which has {}: {}", verb, part_phrase(fault), object_size / element->size, distance);
}

std::string race_phrase(const DeviceFault& fault) {
    const std::string other = fault.other_item ? item_phrase(*fault.other_item, fault) : "another work-item";
    const std::string start = fmt::format(
        "has {}: {} {} {}, and {} {} it{}", fault.kind == FaultKind::same_value ? "a harmless race" : "a race",
        item_phrase(fault.item, fault), verb_of(fault.at.site), part_phrase(fault), other,
        fault.other ? verb_of(fault.other->site) : "uses", fault.other ? " at " + place_phrase(*fault.other) : "");
    switch (fault.kind) {
    case FaultKind::same_value:
        return start + " with the same value";
    case FaultKind::race_across_groups:
        return start + ". They are in different work-groups";
    case FaultKind::wrong_fence:
        return fmt::format("{}. The barrier between them lacks {}", start,
                           is_in_local_memory(fault) ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE");
    default:
        return start + ". No barrier lies between";
    }
}

std::string deed_of(const DeviceFault& fault) {
    using enum FaultKind;
    const kernel_model::twin::Site& site = fault.at.site;
    const auto& [first, second, third] = fault.record.values;
    const auto high = [](std::uint64_t word) { return static_cast<std::int32_t>(word >> 32); };
    switch (fault.kind) {
    case outside:
        return outside_phrase(fault);
    case misaligned:
        return fmt::format("{} {} at byte {}, through a pointer that must be aligned to {} bytes", verb_of(site),
                           object_phrase(fault), first, second);
    case forbidden:
        return fault.record.other_site == bit_of(trace::TwinFlag::no_writes)
                   ? fmt::format("writes {}, which was made with CL_MEM_READ_ONLY", part_phrase(fault))
                   : fmt::format("reads {}, which was made with CL_MEM_WRITE_ONLY", part_phrase(fault));
    case image_outside:
        return fmt::format("writes the pixel ({}, {}, {}) of {}, which has {} x {} x {}", high(first), high(second),
                           high(third), fault.object ? object_phrase(fault) : "an image", first & UINT32_MAX,
                           second & UINT32_MAX, third & UINT32_MAX);
    case image_type:
        return fmt::format("calls {} on {}, whose channels are {}", site.what,
                           fault.object ? object_phrase(fault) : "an image",
                           first == 'i'   ? "signed integers"
                           : first == 'u' ? "unsigned integers"
                                          : "floating-point or normalised");
    case unset:
        return fmt::format("{} {}, which nothing has written", verb_of(site), part_phrase(fault));
    case divergence:
    case barrier_after_split:
        return fmt::format("has a call of {} that only some work-items of a group reach{}", site.what,
                           fault.other ? ", since they take different ways at " + place_phrase(*fault.other)
                                       : ", since others have ended");
    case overflow:
        if (site.overflow_bit) {
            return fmt::format("computes a {} that overflows {}",
                               site.what == "*"   ? "product"
                               : site.what == "+" ? "sum"
                                                  : "difference",
                               site.type);
        }
        return fmt::format("computes {} {} {}, which overflows {}", static_cast<std::int64_t>(first), site.what,
                           static_cast<std::int64_t>(second), site.type);
    case non_finite:
        return fmt::format("makes a NaN or an infinity of type {} from finite values, in {}{}", site.type,
                           site.what.empty() ? "a conversion" : "`" + site.what + "`",
                           fault.other ? ", and stores one at " + place_phrase(*fault.other) : "");
    default:
        return race_phrase(fault);
    }
}

std::string argument_text(const kernel_model::Parameter& parameter, std::uint64_t bits) {
    const Type& type = *parameter.type;
    if (type.kind == Type::Kind::pointer) {
        return fmt::format("{} of {}", parameter.name, counted(static_cast<std::size_t>(bits), "byte"));
    }
    if (!type.is_number() || type.width > 1) {
        return "";
    }
    const compiler::Value value = compiler::Value::of_bits(type.scalar, bits);
    return type.is_real() ? fmt::format("{} = {:g}", parameter.name, static_cast<double>(value.real()))
                          : fmt::format("{} = {:.0f}", parameter.name, value.real());
}

std::string layout_advice(const Type& element) {
    Strings members;
    for (const Type::Member& member : element.members) {
        members.push_back(fmt::format("`{}` at offset {}", member.name, member.offset));
    }
    return fmt::format("Lay the elements out on the host as the kernel does: {} bytes each{}. Types such as cl_float3 "
                       "have OpenCL's size and alignment.",
                       element.size, members.empty() ? "" : ", with " + listed(members, 16));
}

} // namespace

std::string place_phrase(const trace::PlacedSite& at) {
    return at.file ? fmt::format("{}:{}:{}", *at.file, at.place.line, at.place.column)
                   : fmt::format("line {}, column {}", at.place.line, at.place.column);
}

Strings quotation_of(const trace::PlacedSite& at) {
    // Generated source may be all on one line.
    constexpr std::size_t longest = 88;
    std::string text = at.place.text;
    std::ranges::replace(text, '\t', ' ');
    const std::size_t column = std::min(static_cast<std::size_t>(at.place.column - 1), text.size());
    const std::size_t skipped = text.size() > longest && column > longest / 2 ? column - longest / 2 : 0;
    return {fmt::format("{:>5} | {}", at.place.line, text.substr(skipped, longest)),
            fmt::format("      | {}^{}", std::string(column - skipped, ' '),
                        std::string(std::min(at.place.width, longest / 2) - 1, '~'))};
}

std::string summary_of(const DeviceFault& fault) {
    return fmt::format("{}{}: \"{}\" {}.", fault.at.file ? "" : "At ", place_phrase(fault.at), fault.kernel,
                       deed_of(fault));
}

Strings evidence_of(const DeviceFault& fault, const std::string& call) {
    const std::size_t dimensions = std::clamp<std::size_t>(fault.launch.dimensions, 1, 3);
    const auto sizes = [&](const auto& along) { return join(decimals(std::span(along).first(dimensions)), " x "); };
    Strings given{"global size " + (fault.launch.dimensions == 0 ? "1" : sizes(fault.launch.global)),
                  "local size " + sizes(fault.group_size),
                  fault.launch.offset == trace::WorkItem{} ? "" : "offset " + sizes(fault.launch.offset)};
    for (std::size_t index = 0; index < std::min(fault.parameters.size(), fault.launch.arguments.size()); ++index) {
        given.push_back(argument_text(fault.parameters[index], fault.launch.arguments[index]));
    }
    std::erase(given, "");
    const bool counts_items = fault.kind == FaultKind::overflow;
    return {fmt::format("First in launch {}{}, by {}; {}{} in all.", fault.launch.number,
                        fault.launches == 0 ? "" : fmt::format(" of {}", fault.launches),
                        item_phrase(fault.item, fault), counts_items ? "in " : "",
                        counted(static_cast<std::size_t>(fault.count), counts_items ? "work-item" : "time")),
            fmt::format("Launched by {}, with {}.", call, join(given, ", "))};
}

std::string advice_for(const DeviceFault& fault, bool is_missing_barrier) {
    using enum FaultKind;
    const char* const fence = is_in_local_memory(fault) ? "CLK_LOCAL_MEM_FENCE" : "CLK_GLOBAL_MEM_FENCE";
    switch (fault.kind) {
    case outside:
        return !fault.object             ? "Check where the pointer comes from, and that no argument is NULL."
               : has_other_layout(fault) ? layout_advice(*element_of(fault))
               : static_cast<std::int64_t>(fault.record.values[0]) < 0
                   ? "Keep the index from going below 0: look at the first work-items, and for a product that "
                     "overflows."
                   : fmt::format("Keep the index within `{}`, or make that larger.", fault.object->name);
    case misaligned:
        return "Use vloadn and vstoren, which need only the alignment of one element, or align the data.";
    case forbidden:
        return "Make the buffer with CL_MEM_READ_WRITE.";
    case image_outside:
        return "Compare the coordinates with the image's size before the write.";
    case image_type:
        return fmt::format("Use the function whose name ends in {}, or give the image another format.",
                           fault.record.values[0] == 'u' ? "ui"
                                                         : std::string(1, static_cast<char>(fault.record.values[0])));
    case unset:
        return is_in_local_memory(fault)
                   ? "Unless the value goes unused, set that local memory first, with a barrier after."
                   : "Unless the value goes unused, fill the buffer before the launch.";
    case divergence:
    case barrier_after_split:
        return "Move the barrier out of the condition or the loop, and let no work-item return before it.";
    case overflow:
        return fault.at.site.type == "int" ? "Compute it in long or size_t; or in uint, if it is meant to wrap round."
                                           : "Compute it in ulong, if it is meant to wrap round.";
    case non_finite:
        return "Unless that is intended, keep the operands within the operation's domain and its type's range.";
    case same_value:
        return "Nothing is needed on today's devices. An atomic function makes it lawful.";
    case wrong_fence:
        return fmt::format("Add {} to that barrier.", fence);
    case read_beside_atomic:
        return fmt::format("Unless an out-of-date value will do, read it after barrier({}) or in a later launch.",
                           fence);
    default:
        return is_missing_barrier ? fmt::format("Put barrier({}) between the two accesses.", fence)
                                  : "Use an atomic function, give each work-item its own element, or split the work "
                                    "into two launches.";
    }
}

} // namespace cldoctor
