#include <algorithm>
#include <array>
#include <cstring>

#include <CL/cl_ext.h>
#include <fmt/core.h>

#include "opencl/properties.hpp"
#include "text/text.hpp"

namespace cldoctor {
namespace {

template <class T> std::vector<T> array_of(std::string_view bytes) {
    std::vector<T> values(bytes.size() / sizeof(T));
    std::copy_n(bytes.data(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
    return values;
}

std::string until_null(std::string_view bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); }

std::string dotted(cl_version version) {
    return fmt::format("{}.{}.{}", CL_VERSION_MAJOR(version), CL_VERSION_MINOR(version), CL_VERSION_PATCH(version));
}

std::string choice_name(const Property& property, std::uint64_t value) {
    const auto found = std::ranges::find(property.names, value, &NamedValue::value);
    return found != property.names.end() ? std::string(found->name) : fmt::format("{:#x}", value);
}

PropertyValue decode_scalar(const Property& property, std::uint64_t value) {
    Strings flags;
    switch (property.type) {
    case PropertyType::boolean:
        return PropertyValue::of_literal(value != 0 ? "true" : "false");
    case PropertyType::choice:
        return PropertyValue::of_text(choice_name(property, value));
    case PropertyType::version:
        return PropertyValue::of_text(dotted(static_cast<cl_version>(value)));
    case PropertyType::flags:
        for (; value != 0; value &= value - 1) {
            flags.push_back(choice_name(property, value & ~(value - 1)));
        }
        return PropertyValue::of_texts(flags);
    default:
        return PropertyValue::of_literal(std::to_string(value));
    }
}

PropertyValue decode_list(const Property& property, std::string_view bytes) {
    Strings items;
    if (property.type == PropertyType::versioned_names) {
        for (const auto& entry : array_of<cl_name_version>(bytes)) {
            items.push_back(until_null({entry.name, sizeof(entry.name)}) + " " + dotted(entry.version));
        }
    } else if (property.type == PropertyType::texts) {
        for (const char* text : array_of<const char*>(bytes)) {
            items.emplace_back(text != nullptr ? text : "");
        }
    } else {
        for (const std::uintptr_t value : array_of<std::uintptr_t>(bytes)) {
            if (value != 0) {
                items.push_back(choice_name(property, value));
            }
        }
    }
    return PropertyValue::of_texts(items);
}

std::string hexadecimal(std::string_view bytes) {
    std::string text;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        const bool dash = bytes.size() == 16 && (index == 4 || index == 6 || index == 8 || index == 10);
        text += fmt::format("{}{:02x}", dash ? "-" : "", static_cast<unsigned char>(bytes[index]));
    }
    return text;
}

PropertyValue pci_address(PropertyType type, std::string_view bytes) {
    std::vector<cl_uint> parts = array_of<cl_uint>(bytes);
    if (type == PropertyType::amd_pci) {
        // A type word, 17 unused bytes, then bus, device and function.
        const auto raw = array_of<cl_uchar>(bytes);
        parts = raw.size() == 24 ? std::vector<cl_uint>{0, raw[21], raw[22], raw[23]} : std::vector<cl_uint>{};
    }
    return parts.size() == 4 ? PropertyValue::of_text(
                                   fmt::format("{:04x}:{:02x}:{:02x}.{:x}", parts[0], parts[1], parts[2], parts[3]))
                             : PropertyValue{};
}

} // namespace

PropertyValue decode_property(const Property& property, std::string_view bytes) {
    switch (property.type) {
    case PropertyType::text:
        return PropertyValue::of_text(until_null(bytes));
    case PropertyType::words:
        return PropertyValue::of_texts(split(until_null(bytes), " ;"));
    case PropertyType::sizes:
        return PropertyValue{decimals(array_of<std::size_t>(bytes)), true, false};
    case PropertyType::numbers:
        return PropertyValue{decimals(array_of<cl_uint>(bytes)), true, false};
    case PropertyType::bytes:
        return PropertyValue::of_text(hexadecimal(bytes));
    case PropertyType::pci:
    case PropertyType::amd_pci:
        return pci_address(property.type, bytes);
    case PropertyType::texts:
    case PropertyType::choices:
    case PropertyType::versioned_names:
        return decode_list(property, bytes);
    default:
        break;
    }
    if (bytes.size() == sizeof(cl_uint)) {
        return decode_scalar(property, array_of<cl_uint>(bytes)[0]);
    }
    return bytes.size() == sizeof(cl_ulong) ? decode_scalar(property, array_of<cl_ulong>(bytes)[0]) : PropertyValue{};
}

} // namespace cldoctor
