#include <array>
#include <cstring>

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include "cl/properties.hpp"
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

Json decode_scalar(const Property& property, std::uint64_t value) {
    Strings flags;
    switch (property.shape) {
    case Shape::boolean:
        return value != 0;
    case Shape::choice:
        return choice_name(property, value);
    case Shape::version:
        return dotted(static_cast<cl_version>(value));
    case Shape::flags:
        for (; value != 0; value &= value - 1) {
            flags.push_back(choice_name(property, value & ~(value - 1)));
        }
        return flags;
    default:
        return value;
    }
}

Json decode_list(const Property& property, std::string_view bytes) {
    Strings items;
    if (property.shape == Shape::versioned_names) {
        for (const auto& entry : array_of<cl_name_version>(bytes)) {
            items.push_back(until_null({entry.name, sizeof(entry.name)}) + " " + dotted(entry.version));
        }
    } else if (property.shape == Shape::texts) {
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
    return items;
}

std::string hexadecimal(std::string_view bytes) {
    std::string text;
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        const bool dash = bytes.size() == 16 && (index == 4 || index == 6 || index == 8 || index == 10);
        text += fmt::format("{}{:02x}", dash ? "-" : "", static_cast<unsigned char>(bytes[index]));
    }
    return text;
}

Json pci_address(Shape shape, std::string_view bytes) {
    std::vector<cl_uint> parts = array_of<cl_uint>(bytes);
    if (shape == Shape::amd_pci) {
        // A type word, 17 unused bytes, then bus, device and function.
        const auto raw = array_of<cl_uchar>(bytes);
        parts = raw.size() == 24 ? std::vector<cl_uint>{0, raw[21], raw[22], raw[23]} : std::vector<cl_uint>{};
    }
    return parts.size() == 4 ? Json(fmt::format("{:04x}:{:02x}:{:02x}.{:x}", parts[0], parts[1], parts[2], parts[3]))
                             : Json();
}

} // namespace

Json decode_property(const Property& property, std::string_view bytes) {
    switch (property.shape) {
    case Shape::text:
        return until_null(bytes);
    case Shape::words:
        return split(until_null(bytes), " ;");
    case Shape::sizes:
        return array_of<std::size_t>(bytes);
    case Shape::numbers:
        return array_of<cl_uint>(bytes);
    case Shape::bytes:
        return hexadecimal(bytes);
    case Shape::pci:
    case Shape::amd_pci:
        return pci_address(property.shape, bytes);
    case Shape::texts:
    case Shape::choices:
    case Shape::versioned_names:
        return decode_list(property, bytes);
    default:
        break;
    }
    if (bytes.size() == sizeof(cl_uint)) {
        return decode_scalar(property, array_of<cl_uint>(bytes)[0]);
    }
    return bytes.size() == sizeof(cl_ulong) ? decode_scalar(property, array_of<cl_ulong>(bytes)[0]) : Json();
}

} // namespace cldoctor
