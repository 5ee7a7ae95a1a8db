#pragma once

#include "text/text.hpp"

namespace cldoctor {

/// A driver's answer to a query: one value, a list of values, or no answer.
struct PropertyValue {
    Strings items;
    bool is_list = false;
    bool is_text = true; ///< Otherwise each item is a literal of JSON, such as 64 or true.

    static PropertyValue of_text(std::string text) { return {{std::move(text)}}; }
    static PropertyValue of_texts(Strings texts) { return {std::move(texts), true}; }
    static PropertyValue of_literal(std::string literal) { return {{std::move(literal)}, false, false}; }

    [[nodiscard]] bool answered() const { return is_list || !items.empty(); }
    /// For people to read.
    [[nodiscard]] std::string text() const { return answered() ? join(items, ", ") : "(no answer)"; }

    bool operator==(const PropertyValue&) const = default;
};

/// By the query's name, in the order in which they were asked.
using Properties = std::vector<std::pair<std::string, PropertyValue>>;

/// Null if it was not asked for.
const PropertyValue* find_property(const Properties& properties, std::string_view name);

/// No answer if it was not asked for.
PropertyValue property_value(const Properties& properties, std::string_view name);

} // namespace cldoctor
