#include "redaction/secrets.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>

namespace cldoctor {
namespace {

/// Pieces of one text.
using Pieces = std::vector<std::string_view>;

constexpr std::size_t shortest_secret = 6;
constexpr std::size_t most_secrets = 1000;
constexpr std::string_view blanks = " \t\r\n";
constexpr std::string_view quotes = "\"'";

bool is_ascii_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_ascii_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }
bool is_in_word(char byte) { return is_ascii_letter(byte) || is_ascii_digit(byte) || byte == '_'; }
bool is_in_label(char byte) { return is_in_word(byte) || byte == '-' || byte == '.'; }
bool is_among(std::string_view bytes, char byte) { return bytes.find(byte) != std::string_view::npos; }

std::string_view run_at_start(std::string_view text, bool (*belongs)(char)) {
    return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

std::string_view up_to_any(std::string_view text, std::string_view ends) {
    return text.substr(0, text.find_first_of(ends));
}

std::string_view after_any(std::string_view text, std::string_view skipped) {
    return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

Pieces runs_in(std::string_view text, bool (*belongs)(char)) {
    Pieces runs;
    while (!text.empty()) {
        const std::string_view run = run_at_start(text, belongs);
        if (!run.empty()) {
            runs.push_back(run);
        }
        text.remove_prefix(std::max<std::size_t>(run.size(), 1));
    }
    return runs;
}

/// No word or number of cldoctor's has so long a run of both letters and digits.
bool looks_random(std::string_view text) {
    const auto is_mixed = [](std::string_view run) {
        return run.size() >= 10 && std::ranges::any_of(run, is_ascii_letter) &&
               std::ranges::any_of(run, is_ascii_digit);
    };
    return std::ranges::any_of(runs_in(text, [](char byte) { return is_in_word(byte) && byte != '_'; }), is_mixed);
}

/// What stands in quotes at the start of the text, or else its first word.
std::string_view value_at_start(std::string_view text) {
    for (const std::string_view quote : {"\\\"", "\"", "'"}) {
        if (text.starts_with(quote)) {
            text.remove_prefix(quote.size());
            return up_to_any(text.substr(0, text.find(quote)), "\n");
        }
    }
    const std::string_view word = up_to_any(text, blanks);
    // A quotation that began before the label may end here.
    return word.substr(0, word.find_first_of(quotes, word.find_last_not_of("\"'),;.") + 1));
}

/// Of USER:PASSWORD. Numbers are ports or ids.
std::string_view password_of_pair(std::string_view pair) {
    const std::string_view password = pair.substr(std::min(up_to_any(pair, ":").size() + 1, pair.size()));
    return password.size() < shortest_secret && std::ranges::all_of(password, is_ascii_digit) ? "" : password;
}

/// `rest` follows "://".
std::string_view secret_of_address(std::string_view rest) {
    const std::string_view address = up_to_any(rest.substr(0, 1024), " \t\r\n\"");
    const std::string_view authority = up_to_any(address, "/");
    if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
        const std::string_view user = authority.substr(0, at);
        return contains(user, ":") ? user.substr(user.find(':') + 1) : looks_random(user) ? user : "";
    }
    // The password has a slash in it, or the text was cut short in the password.
    const std::string_view no_port = password_of_pair(authority.substr(0, authority.find_last_not_of("'),;.") + 1));
    return no_port.empty() || authority.starts_with('[') ? "" : password_of_pair(up_to_any(address, "@"));
}

bool is_known_kind_of_token(std::string_view word) {
    constexpr std::array starts{"ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hf_", "sk-", "xox", "AKIA", "eyJ"};
    return word.size() >= 20 &&
           std::ranges::any_of(starts, [&](const char* start) { return word.starts_with(start); }) &&
           looks_random(word);
}

/// The secret in the value that follows an option as a word of its own.
std::string_view secret_operand(std::string_view option, std::string_view operand) {
    if (!option.starts_with('-') || option.starts_with("--no-") || option.starts_with("-D") ||
        operand.starts_with("--") || run_at_start(option, is_in_label) != option) {
        return "";
    }
    if (option == "-u" || option.ends_with("-user")) {
        return password_of_pair(operand);
    }
    return is_secret(option, operand) ? operand : "";
}

/// A colon follows a file's name in a compiler's log and in a list of paths. On Windows an option may start with a
/// slash.
bool names_a_file(std::string_view before, std::string_view label) {
    return contains(label, ".") || before.ends_with('\\') ||
           (before.ends_with('/') && before.size() > 1 && !before.ends_with(" /"));
}

std::string_view secret_after(std::string_view text, std::string_view label, Author author) {
    const std::string_view before(text.begin(), label.begin());
    std::string_view rest(label.end(), text.end());
    if (rest.starts_with("://")) {
        return secret_of_address(rest.substr(3));
    }
    if (is_known_kind_of_token(label)) {
        return label;
    }
    const std::string_view name = label.substr(label.starts_with("-D") ? 2 : 0);
    const bool is_user = label == "-u" || (label.starts_with('-') && label.ends_with("-user"));
    if (!is_user && !is_secret(name, Secrets::placeholder)) {
        return "";
    }
    std::string_view value;
    if (rest.starts_with('=') && !rest.starts_with("==")) {
        value = value_at_start(rest.substr(1));
    } else if (rest.starts_with(' ') && before.ends_with("#define ")) {
        value = up_to_any(rest.substr(1), "\r\n");
    } else if (rest.starts_with(' ')) {
        return secret_operand(label, value_at_start(after_any(rest, " ")));
    } else if (author == Author::others && !names_a_file(before, label) &&
               (rest.starts_with(':') || rest.starts_with("\":"))) {
        // JSON, or a header such as "Authorization: Bearer X".
        rest = after_any(rest.substr(rest.find(':') + 1), " ");
        value = value_at_start(rest.starts_with("Bearer ") || rest.starts_with("Basic ") || rest.starts_with("token ")
                                   ? rest.substr(rest.find(' ') + 1)
                                   : rest);
    }
    return is_user ? password_of_pair(value) : is_secret(name, value) ? value : "";
}

Pieces labelled_secrets(std::string_view text, Author author) {
    Pieces found;
    for (const std::string_view label : runs_in(text, is_in_label)) {
        if (found.empty() || label.begin() >= found.back().end()) {
            if (const std::string_view secret = secret_after(text, label, author); !secret.empty()) {
                found.push_back(secret);
            }
        }
    }
    return found;
}

/// An argument's end is known, so a value in it may have blanks.
Pieces labelled_secrets(const Strings& arguments, std::size_t index) {
    const std::string_view argument = arguments[index];
    Pieces found = labelled_secrets(argument, Author::others);
    const std::string_view label = run_at_start(argument, is_in_label);
    const std::string_view rest = argument.substr(label.size());
    if (rest.starts_with('=') && !contains(rest, " -") && is_secret(label, rest.substr(1))) {
        found.push_back(rest.substr(1));
    }
    if (const std::string_view operand = index > 0 ? secret_operand(arguments[index - 1], argument) : "";
        !operand.empty()) {
        found.push_back(operand);
    }
    return found;
}

/// As a compiler quotes a name, or as the value of a macro in build options.
bool is_quoted(std::string_view before, std::string_view after) {
    if (!before.empty() && is_among(quotes, before.back())) {
        return after.starts_with(before.back()) || after.starts_with("\\\"");
    }
    const std::string_view tail = before.substr(before.size() - std::min<std::size_t>(before.size(), 128));
    const std::size_t option = tail.rfind("-D");
    if (option == std::string_view::npos || !tail.ends_with('=')) {
        return false;
    }
    const std::string_view assignment = after_any(tail.substr(option + 2), " ");
    return run_at_start(assignment, is_in_word).size() + 1 == assignment.size();
}

void find_value(std::string_view text, std::string_view value, Author author, Pieces& found) {
    for (std::size_t at = text.find(value); at != std::string_view::npos; at = text.find(value, at + value.size())) {
        const std::string_view before = text.substr(0, at);
        const std::string_view after = text.substr(at + value.size());
        const bool is_part_of_a_word =
            std::ranges::all_of(value, is_ascii_letter) &&
            ((!before.empty() && is_in_word(before.back())) || (!after.empty() && is_in_word(after.front())));
        const bool is_placeholder = before.ends_with('<') && text.substr(at - 1).starts_with(Secrets::placeholder);
        if (!is_part_of_a_word && !is_placeholder &&
            (author == Author::others || looks_random(value) || is_quoted(before, after))) {
            found.push_back(text.substr(at, value.size()));
        }
    }
}

std::string without_pieces(std::string_view text, Pieces pieces, const std::set<std::string>& values, Author author) {
    for (const std::string& value : values) {
        find_value(text, value, author, pieces);
    }
    std::ranges::sort(pieces, {}, [](std::string_view piece) { return piece.data(); });
    std::string kept;
    std::size_t done = 0;
    for (const std::string_view piece : pieces) {
        const auto start = static_cast<std::size_t>(piece.data() - text.data());
        if (start >= done) {
            kept.append(text.substr(done, start - done)).append(Secrets::placeholder);
        }
        done = std::max(done, start + piece.size());
    }
    return kept.append(text.substr(done));
}

} // namespace

bool is_secret(std::string_view name, std::string_view value) {
    static const Strings sure = split("passw passphrase secret apikey api-key api_key", " ");
    static const Strings likely_endings =
        split("token credential credentials cookie license licence authorization accesskey privatekey sshpass", " ");
    static const Strings likely_words = split("key pass auth pwd", " ");
    // These say something about a secret, as in KEY_SIZE and --password-file.
    static const Strings aspects = split("size len length bits bytes count max min type file dir path stdin", " ");
    if (value.empty() || name.size() > 128 || name == "PWD") {
        return false;
    }
    const std::string lower = boost::to_lower_copy(std::string(name));
    const Strings words = split(lower, "_-.0123456789");
    if (words.empty() || includes(aspects, words.back())) {
        return false;
    }
    const auto is_likely = [](const std::string& word) {
        return includes(likely_words, word) ||
               std::ranges::any_of(likely_endings, [&](const std::string& ending) { return word.ends_with(ending); });
    };
    return std::ranges::any_of(sure, [&](const std::string& part) { return contains(lower, part); }) ||
           (value.size() >= shortest_secret && std::ranges::any_of(words, is_likely));
}

void Secrets::add(const std::string& value) {
    // Evidence quotes output line by line, and a compiler quotes a macro word by word.
    Strings parts = split(value, "\r\n");
    for (const std::string_view word : runs_in(value, is_in_word)) {
        if (looks_random(word)) {
            parts.emplace_back(word);
        }
    }
    for (const std::string& part : parts) {
        if (part.size() >= shortest_secret && part != placeholder && values_.size() < most_secrets) {
            values_.insert(part);
        }
    }
}

void Secrets::learn_from(std::string_view text, Author author) {
    for (const std::string_view secret : labelled_secrets(text, author)) {
        add(std::string(secret));
    }
}

void Secrets::learn_from_command(const Strings& arguments) {
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        for (const std::string_view secret : labelled_secrets(arguments, index)) {
            add(std::string(secret));
        }
    }
}

std::string Secrets::removed_from(std::string_view text, Author author) const {
    return without_pieces(text, labelled_secrets(text, author), values_, author);
}

Strings Secrets::removed_from_command(const Strings& arguments) const {
    Strings kept;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        kept.push_back(without_pieces(arguments[index], labelled_secrets(arguments, index), values_, Author::others));
    }
    return kept;
}

} // namespace cldoctor
