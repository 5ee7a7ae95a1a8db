#include "redaction/redaction.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "redaction/texts.hpp"

namespace cldoctor {
namespace {

/// Names that many machines share identify nobody, and are also words of the report.
bool is_commonplace(const std::string& name) {
    static const Strings words =
        split("root user admin administrator localhost host home ubuntu debian fedora arch linux windows wine nvidia "
              "cuda intel amd rocm mesa pocl gpu cpu opencl lib usr etc opt tmp bin dev",
              " ");
    return name.size() < 2 || includes(words, boost::to_lower_copy(name));
}

bool is_letter(char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 || static_cast<unsigned char>(byte) > 127;
}

/// Whether the secret stands by itself at this place, and is not part of a longer word or folder name.
bool stands_at(std::string_view text, std::size_t start, std::string_view spelling, const PrivateText& secret) {
    const std::string_view here = text.substr(start, spelling.size());
    if (secret.any_case ? !boost::iequals(here, spelling) : here != spelling) {
        return false;
    }
    const std::string_view joiners = secret.is_folder ? "_-" : spelling.size() <= 3 ? "_" : "";
    const auto continues = [&](std::size_t place) {
        return place < text.size() && (is_letter(text[place]) || contains(joiners, text.substr(place, 1)));
    };
    const std::size_t end = start + spelling.size();
    const bool after_flag = secret.is_folder && start >= 2 && text[start - 2] == '-';
    return (start == 0 || !continues(start - 1) || after_flag) && !continues(end) &&
           !(secret.is_folder && text.substr(end, 1) == "." && continues(end + 1));
}

std::size_t uuid_length_at(std::string_view text, std::size_t start) {
    constexpr std::string_view shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    const auto fits = [](char wanted, char byte) {
        return wanted == '-' ? byte == '-' : std::isxdigit(static_cast<unsigned char>(byte)) != 0;
    };
    return std::ranges::equal(shape, text.substr(start, shape.size()), fits) ? shape.size() : 0;
}

bool names_an_identifier(const std::string& key) {
    return (contains(key, "UUID") || contains(key, "LUID") || contains(key, "SERIAL")) && !key.ends_with("VALID");
}

class Redactor {
public:
    explicit Redactor(std::vector<PrivateText> secrets, bool shell_has_single_quotes = true)
        : secrets_(std::move(secrets)), shell_has_single_quotes_(shell_has_single_quotes) {
        std::erase_if(secrets_, [](const PrivateText& secret) { return is_commonplace(secret.text); });
    }

    /// Identifiers that the properties hold may be quoted elsewhere.
    void learn_identifiers(const Properties& properties) {
        for (const auto& [key, value] : properties) {
            if (names_an_identifier(key) && value.answered() && value.is_text && value.text().size() >= 8) {
                secrets_.push_back({.text = value.text(), .placeholder = "<id>", .any_case = true});
            }
        }
    }

    template <class T> void visit_all(T& value) {
        std::ranges::stable_sort(secrets_, std::greater{},
                                 [](const PrivateText& secret) { return secret.text.size(); });
        for_each_text(value, *this);
    }

    void visit(std::string& text, const TextField& /*field*/) const { text = redacted(text, false); }

    void visit(Fix& fix, const TextField& field) const {
        visit(fix.text, field);
        for (std::string& command : fix.commands) {
            command = redacted(command, true);
        }
    }

    void visit(Properties& properties, const TextField& field) const {
        for (auto& [name, value] : properties) {
            if (names_an_identifier(name) && value.answered()) {
                value = PropertyValue::of_text("<id>");
            } else if (value.is_text) {
                for_each_text(value.items, *this, field);
            }
        }
    }

    void visit(Variables& variables, const TextField& /*field*/) const {
        for (auto& [name, value] : variables) {
            value = names_an_identifier(name) ? "<id>" : redacted(value, false);
        }
    }

private:
    [[nodiscard]] std::string redacted(std::string_view text, bool is_command) const {
        std::string kept;
        bool quoted = false;
        for (std::size_t start = 0; start < text.size();) {
            std::size_t length = is_command ? 0 : uuid_length_at(text, start);
            std::string substitute = length > 0 ? "<id>" : "";
            for (auto secret = secrets_.begin(); length == 0 && secret != secrets_.end(); ++secret) {
                if (std::tolower(static_cast<unsigned char>(text[start])) !=
                        std::tolower(static_cast<unsigned char>(secret->text[0])) ||
                    (is_command && secret->in_commands.empty())) {
                    continue;
                }
                const std::string spelling =
                    quoted ? boost::replace_all_copy(secret->text, "'", "'\\''") : secret->text;
                if (stands_at(text, start, spelling, *secret)) {
                    length = spelling.size();
                    substitute = !is_command ? secret->placeholder
                                 : quoted    ? "'" + secret->in_commands + "'"
                                             : secret->in_commands;
                }
            }
            if (length == 0) {
                quoted ^=
                    is_command && shell_has_single_quotes_ && text[start] == '\'' && (quoted || !kept.ends_with('\\'));
                substitute = text[start];
            }
            kept += substitute;
            start += std::max<std::size_t>(length, 1);
        }
        return kept;
    }

    std::vector<PrivateText> secrets_;
    bool shell_has_single_quotes_;
};

} // namespace

void redact(Report& report, const std::vector<PrivateText>& secrets) {
    Redactor redactor(secrets, report.machine.family != "windows");
    for (const Driver& driver : report.drivers) {
        for (const Device& device : driver.devices) {
            redactor.learn_identifiers(device.properties);
        }
    }
    redactor.visit_all(report);
    report.redacted = true;
}

void redact(Comparison& comparison, const std::vector<PrivateText>& secrets) {
    Redactor(secrets).visit_all(comparison);
}

} // namespace cldoctor
