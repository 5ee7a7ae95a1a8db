#pragma once

// Turns the structs that fields.hpp describes into JSON values and back. Missing keys keep their defaults and unknown
// keys are ignored, so a struct can grow without breaking stored reports. This is slow to compile: prefer reading.hpp
// and writing.hpp.

#include <boost/pfr/tuple_size.hpp>
#include <nlohmann/json.hpp>

#include "json/fields.hpp"

namespace cldoctor {

using Json = nlohmann::ordered_json;

namespace conversion {

Json write(const Properties& properties);
void read(const Json& json, Properties& properties);

/// Later releases add enumerators, so an unknown one leaves a field at its default. A type for which no default would
/// do sets this to false.
template <class T> constexpr bool may_gain_enumerators = true;

std::optional<std::size_t> enumerator_index(const Json& json, const Strings& names, bool may_be_unknown);
const Json::array_t& array_in(const Json& json);
const Json::object_t& object_in(const Json& json);

/// Throws unless it is a whole number that fits so many bits beside the sign. Some tools write large ones as 1e+19.
void check_integer(const Json& json, int bits, bool is_signed);

/// Calls `read_value` unless the key is missing or null, and puts the key in front of any error's message.
void read_key(const Json& object, const char* key, void* value, void (*read_value)(const Json&, void*));

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
concept Optional = requires(T value) {
    value.has_value();
};

template <class T>
concept Map = requires {
    typename T::mapped_type;
};

template <class T> Json write(const T& value) {
    Json json;
    if constexpr (Scalar<T>) {
        json = value;
    } else if constexpr (NamedEnum<T>) {
        json = name_of(value);
    } else if constexpr (Optional<T>) {
        if (value) {
            json = write(*value);
        }
    } else if constexpr (DescribedStruct<T>) {
        // Boost.PFR cannot count the fields of a struct that has a base.
        if constexpr (!std::is_same_v<T, Driver> && !std::is_same_v<T, SourcePlace>) {
            static_assert(boost::pfr::tuple_size_v<T> == boost::mp11::mp_size<FieldsOf<T>>::value,
                          "a field is missing from this struct's description");
        }
        [&]<template <class...> class List, class... Field>(List<Field...>) {
            ((json[Field::name] = write(value.*Field::pointer)), ...);
        }(FieldsOf<T>{});
    } else if constexpr (Map<T>) {
        json = Json::object();
        for (const auto& [key, item] : value) {
            json[key] = write(item);
        }
    } else {
        json = Json::array();
        for (const auto& item : value) {
            json.push_back(write(item));
        }
    }
    return json;
}

template <class T> void read(const Json& json, T& value);

template <class T> void read_field(const Json& object, const char* key, T& value) {
    read_key(object, key, &value, [](const Json& json, void* target) { read(json, *static_cast<T*>(target)); });
}

template <class T> void read(const Json& json, T& value) {
    if constexpr (Scalar<T>) {
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
            check_integer(json, std::numeric_limits<T>::digits, std::is_signed_v<T>);
        }
        json.get_to(value);
    } else if constexpr (NamedEnum<T>) {
        const auto index = enumerator_index(json, names_of<T>(), may_gain_enumerators<T>);
        value = index ? static_cast<T>(*index) : value;
    } else if constexpr (Optional<T>) {
        read(json, value.emplace());
    } else if constexpr (DescribedStruct<T>) {
        object_in(json);
        [&]<template <class...> class List, class... Field>(List<Field...>) {
            (read_field(json, Field::name, value.*Field::pointer), ...);
        }(FieldsOf<T>{});
    } else if constexpr (Map<T>) {
        for (const auto& [key, item] : object_in(json)) {
            read(item, value[key]);
        }
    } else {
        // Only objects are counted against a limit, so nothing else may be given a struct's memory.
        if constexpr (DescribedStruct<typename T::value_type>) {
            std::ranges::for_each(array_in(json), object_in);
        }
        value.resize(array_in(json).size());
        for (std::size_t index = 0; index < value.size(); ++index) {
            read(json[index], value[index]);
        }
    }
}

} // namespace conversion

/// Throws an exception whose message leads to the value that is wrong.
template <class T> T from_json_value(const Json& json) {
    T value;
    conversion::read(json, value);
    return value;
}

} // namespace cldoctor
