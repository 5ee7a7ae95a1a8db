#pragma once

// Enumerations that can be written as text and read back. Their enumerators must count up from 0.

#include "text/text.hpp"

#define NAME_ENUMERATORS(Type, ...)                                                                                    \
    constexpr std::string_view enumerator_list(Type /*unused*/) { return #__VA_ARGS__; }

#define NAMED_ENUM(Type, ...)                                                                                          \
    enum class Type { __VA_ARGS__ };                                                                                   \
    NAME_ENUMERATORS(Type, __VA_ARGS__)

namespace cldoctor {

template <class T>
concept NamedEnum = requires(T value) {
    enumerator_list(value);
};

/// The names in such a list as reports spell them: `not_loaded` is "not-loaded".
Strings enumerator_names(std::string_view list);

template <NamedEnum T> const Strings& names_of() {
    static const Strings names = enumerator_names(enumerator_list(T{}));
    return names;
}

template <NamedEnum T> std::string name_of(T value) {
    const auto index = static_cast<std::size_t>(value);
    return index < names_of<T>().size() ? names_of<T>()[index] : "unknown";
}

} // namespace cldoctor
