#include "model/properties.hpp"

namespace cldoctor {

const PropertyValue* find_property(const Properties& properties, std::string_view name) {
    for (const auto& [asked, value] : properties) {
        if (asked == name) {
            return &value;
        }
    }
    return nullptr;
}

PropertyValue property_value(const Properties& properties, std::string_view name) {
    const PropertyValue* const value = find_property(properties, name);
    return value != nullptr ? *value : PropertyValue{};
}

} // namespace cldoctor
