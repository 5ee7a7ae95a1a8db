#pragma once

// The walk over every text of the model, whatever fields it has.

#include <typeindex>

#include "json/fields.hpp"

namespace cldoctor {

struct TextField {
    std::type_index owner = typeid(void);
    std::string_view name;

    template <class Owner> [[nodiscard]] bool is(std::string_view wanted) const {
        return owner == typeid(Owner) && name == wanted;
    }

    /// Words of cldoctor's own, which scripts rely on. The source of its kernels and reproducers holds no path.
    [[nodiscard]] bool is_fixed() const {
        static const Strings fixed{"probe",        "probes",    "call",    "awaited", "command",
                                   "what",         "family",    "sandbox", "type",    "route",
                                   "distribution", "container", "digest",  "history", "number"};
        static const Strings own_code{"source", "kernel", "statements", "construct", "place", "options"};
        const bool holds_code = owner == typeid(Reproducer) || owner == typeid(KernelFailure);
        return includes(fixed, name) || is<Finding>("id") || is<WatchedArgument>("value") ||
               (holds_code && includes(own_code, name));
    }
};

/// Calls `visitor.visit(part, field)` for the largest parts that it takes, which must include strings.
template <class T, class Visitor> void for_each_text(T& value, Visitor& visitor, const TextField& field = {}) {
    if constexpr (requires { visitor.visit(value, field); }) {
        visitor.visit(value, field);
    } else if constexpr (DescribedStruct<T>) {
        boost::mp11::mp_for_each<FieldsOf<T>>([&](auto member) {
            if (const TextField inner{typeid(T), member.name}; !inner.is_fixed()) {
                for_each_text(value.*member.pointer, visitor, inner);
            }
        });
    } else if constexpr (std::ranges::range<T>) {
        std::ranges::for_each(value, [&](auto& item) { for_each_text(item, visitor, field); });
    } else if constexpr (requires { value.second; }) {
        for_each_text(value.second, visitor, field);
    } else if constexpr (requires { value.has_value(); }) {
        if (value) {
            for_each_text(*value, visitor, field);
        }
    }
}

} // namespace cldoctor
