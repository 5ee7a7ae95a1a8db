#pragma once

// JSON for any struct or enum that Boost.Describe describes. Missing keys keep their defaults and
// unknown keys are ignored, so a type can grow without breaking stored reports.

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>

namespace cldoctor {

using Json = nlohmann::ordered_json;

template <class T>
concept DescribedEnum = boost::describe::has_describe_enumerators<T>::value;

template <class T>
concept DescribedStruct = boost::describe::has_describe_members<T>::value;

/// An enumerator as reports spell it: `not_loaded` is "not-loaded".
template <DescribedEnum T> std::string name_of(T value) {
    std::string name = boost::describe::enum_to_string(value, "unknown");
    std::replace(name.begin(), name.end(), '_', '-');
    return name;
}

template <DescribedEnum T> void to_json(Json& json, T value) { json = name_of(value); }

template <DescribedEnum T> void from_json(const Json& json, T& value) {
    auto name = json.get<std::string>();
    std::replace(name.begin(), name.end(), '-', '_');
    if (!boost::describe::enum_from_string(name.c_str(), value)) {
        throw std::invalid_argument("unknown value " + json.dump());
    }
}

namespace fields {

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <class T> void write(Json& json, const T& value) { json = value; }

template <class T> void write(Json& json, const std::optional<T>& value) {
    if (value) {
        json = *value;
    }
}

template <class T> void read(const Json& json, T& value) { json.get_to(value); }

template <class T> void read(const Json& json, std::optional<T>& value) { value = json.get<T>(); }

} // namespace fields

template <DescribedStruct T> void to_json(Json& json, const T& value) {
    json = Json::object();
    boost::mp11::mp_for_each<fields::Members<T>>(
        [&](auto member) { fields::write(json[member.name], value.*member.pointer); });
}

template <DescribedStruct T> void from_json(const Json& json, T& value) {
    if (!json.is_object()) {
        throw std::invalid_argument(std::string("type must be object, but is ") + json.type_name());
    }
    boost::mp11::mp_for_each<fields::Members<T>>([&](auto member) {
        if (const auto found = json.find(member.name); found != json.end() && !found->is_null()) {
            try {
                fields::read(*found, value.*member.pointer);
            } catch (const std::exception& error) {
                throw std::invalid_argument(std::string(member.name) + ": " + error.what());
            }
        }
    });
}

} // namespace cldoctor
