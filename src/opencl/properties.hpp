#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "model/properties.hpp"

namespace cldoctor {

enum class PropertyType {
    number,
    boolean,
    text,
    texts,
    words,
    sizes,
    flags,
    choice,
    choices,
    version,
    versioned_names,
    numbers,
    bytes,
    pci,
    amd_pci
};

struct NamedValue {
    std::uint64_t value;
    std::string_view name;
};

struct Property {
    std::uint32_t id;
    std::string_view name;
    PropertyType type;
    int since = 10;             ///< The version that made it core; 0 if none has.
    std::string_view extension; ///< Makes it available before that.
    std::vector<NamedValue> names;
};

std::span<const Property> platform_properties();
std::span<const Property> device_properties();

/// A query's name where it is known, else its number.
std::string property_name(std::uint32_t id);

/// No answer if its size does not suit the property.
PropertyValue decode_property(const Property& property, std::string_view bytes);

} // namespace cldoctor
