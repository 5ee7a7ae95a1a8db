#include "json/conversion.hpp"

#include <cmath>

namespace cldoctor::conversion {
namespace {

std::string literal_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

PropertyValue property_from(const Json& json) {
    PropertyValue value{.is_list = json.is_array()};
    if (json.is_object()) {
        return PropertyValue::of_literal(literal_of(json));
    }
    // A single value is a range of one, and null an empty one.
    for (const Json& item : json) {
        value.is_text = value.is_text && item.is_string();
    }
    for (const Json& item : json) {
        value.items.push_back(value.is_text ? item.get<std::string>() : literal_of(item));
    }
    return value;
}

std::invalid_argument wrong_type(const Json& json, const std::string& wanted) {
    return std::invalid_argument("type must be " + wanted + ", but is " + json.type_name());
}

} // namespace

Json write(const Properties& properties) {
    Json json = Json::object();
    for (const auto& [name, value] : properties) {
        Json items = Json::array();
        for (const std::string& item : value.items) {
            items.push_back(value.is_text ? Json(item) : Json::parse(std::string_view(item)));
        }
        Json& place = json[name];
        if (value.answered()) {
            place = value.is_list ? items : items.front();
        }
    }
    return json;
}

void read(const Json& json, Properties& properties) {
    for (const auto& [name, value] : object_in(json)) {
        properties.emplace_back(name, property_from(value));
    }
}

std::optional<std::size_t> enumerator_index(const Json& json, const Strings& names, bool may_be_unknown) {
    const auto found = std::ranges::find(names, json.get<std::string>());
    if (found != names.end()) {
        return static_cast<std::size_t>(found - names.begin());
    }
    return may_be_unknown ? std::nullopt
                          : throw std::invalid_argument("unknown value " + literal_of(json).substr(0, 80));
}

const Json::array_t& array_in(const Json& json) {
    return json.is_array() ? json.get_ref<const Json::array_t&>() : throw wrong_type(json, "array");
}

const Json::object_t& object_in(const Json& json) {
    return json.is_object() ? json.get_ref<const Json::object_t&>() : throw wrong_type(json, "object");
}

void check_integer(const Json& json, int bits, bool is_signed) {
    if (!json.is_number()) {
        throw wrong_type(json, "number");
    }
    const auto number = json.get<double>();
    const double bound = std::ldexp(1.0, bits);
    // A double cannot tell the largest integers from the bound.
    const bool fits = json.is_number_unsigned()
                          ? bits == 64 || json.get<std::uint64_t>() >> bits == 0
                          : number == std::floor(number) && number >= (is_signed ? -bound : 0) && number < bound;
    if (!fits) {
        throw std::invalid_argument(literal_of(json) + " is not a whole number in the range that it may have");
    }
}

void read_key(const Json& object, const char* key, void* value, void (*read_value)(const Json&, void*)) {
    if (const auto found = object.find(key); found != object.end() && !found->is_null()) {
        try {
            read_value(*found, value);
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& error) {
            throw std::invalid_argument(std::string(key) + ": " + error.what());
        }
    }
}

} // namespace cldoctor::conversion
