#pragma once

// Passwords and keys in text.

#include <set>

#include "text/text.hpp"

namespace cldoctor {

/// Whether this value of an option, a macro or a variable of this name is likely a password or a key.
bool is_secret(std::string_view name, std::string_view value);

/// Who wrote a text. cldoctor's sentences may quote what others wrote.
enum class Author { cldoctor, others };

/// Finds a secret by its label, as in --password=X or scheme://user:X@host, and by its value once that is known.
class Secrets {
public:
    static constexpr std::string_view placeholder = "<secret>";

    void add(const std::string& value);
    void learn_from(std::string_view text, Author author);
    void learn_from_command(const Strings& arguments);

    /// A value that could be one of cldoctor's words or numbers goes from its sentences only where they quote it.
    [[nodiscard]] std::string removed_from(std::string_view text, Author author) const;
    [[nodiscard]] Strings removed_from_command(const Strings& arguments) const;

private:
    std::set<std::string> values_;
};

} // namespace cldoctor
