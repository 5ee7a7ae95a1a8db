// Takes secrets out of what others wrote, and out of the places where the report quotes that.

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "redaction/redaction.hpp"
#include "redaction/texts.hpp"

namespace cldoctor {
namespace {

/// Where the words of a driver, a compiler or a user begin in a field. Other fields may hold cldoctor's own.
std::size_t start_of_foreign_text(const std::string& text, const TextField& field) {
    static const Strings foreign{"output", "log", "content", "options", "arguments", "properties"};
    static const Strings after_a_colon{"error", "load_error", "unavailable"};
    if (includes(foreign, field.name) || field.is<Device>("name") || field.is<Platform>("name") ||
        field.is<Machine>("variables")) {
        return 0;
    }
    return includes(after_a_colon, field.name) ? std::min(text.find(": "), text.size()) : text.size();
}

class SecretRemover {
public:
    explicit SecretRemover(Secrets secrets) : secrets_(std::move(secrets)) {}

    template <class T> void remove_from(T& value) {
        for (const Pass pass : {Pass::learning, Pass::foreign_text, Pass::own_text}) {
            pass_ = pass;
            for_each_text(value, *this);
        }
    }

    void visit(std::string& text, const TextField& field, const std::string& label = "") {
        const std::size_t start = start_of_foreign_text(text, field);
        const std::string own = text.substr(0, start);
        const std::string foreign = text.substr(start);
        if (pass_ == Pass::learning) {
            secrets_.learn_from(own, Author::cldoctor);
            secrets_.learn_from(foreign, Author::others);
        } else if (pass_ == Pass::own_text) {
            text = without_quoted_secrets(own) + foreign;
        } else if (const std::string kept = secrets_.removed_from(foreign, Author::others); kept != foreign) {
            note_lines(label + foreign);
            text = own + kept;
        }
    }

    void visit(Properties& properties, const TextField& field) {
        for (auto& [name, value] : properties) {
            if (value.is_text) {
                for_each_text(value.items, *this, field);
            }
        }
    }

    void visit(Variables& variables, const TextField& field) {
        for (auto& [name, value] : variables) {
            visit(value, field, name + "=");
        }
    }

private:
    enum class Pass { learning, foreign_text, own_text };

    void note_lines(const std::string& foreign) {
        constexpr std::size_t most_lines = 1000;
        for (std::string& line : split(foreign, "\r\n")) {
            boost::trim(line);
            if (std::string kept = secrets_.removed_from(line, Author::others);
                kept != line && lines_.size() < most_lines) {
                lines_[line] = std::move(kept);
            }
        }
    }

    [[nodiscard]] std::string without_quoted_secrets(std::string text) const {
        // Evidence indents what it quotes, and may keep only the end of a line.
        const std::string bare = lines_.empty() || !text.starts_with(' ') ? "" : boost::trim_copy(text);
        for (const auto& [line, kept] : lines_) {
            if (bare == line || (bare.starts_with("...") && line.ends_with(bare.substr(3)))) {
                return secrets_.removed_from(text, Author::others);
            }
        }
        for (const auto& [line, kept] : lines_) {
            // A line that is little more than the secret would match our own words too.
            if (kept.size() >= Secrets::placeholder.size() + 4) {
                boost::replace_all(text, line, kept);
            }
        }
        return secrets_.removed_from(text, Author::cldoctor);
    }

    Secrets secrets_;
    std::map<std::string, std::string> lines_; ///< Foreign lines that had a secret, and what became of each.
    Pass pass_ = Pass::learning;
};

} // namespace

void remove_secrets(Report& report, Secrets secrets) {
    if (report.program) {
        secrets.learn_from_command(report.program->arguments);
        report.program->arguments = secrets.removed_from_command(report.program->arguments);
        for (ProcessSummary& process : report.program->processes) {
            secrets.learn_from_command(process.arguments);
            process.arguments = secrets.removed_from_command(process.arguments);
        }
    }
    SecretRemover(std::move(secrets)).remove_from(report);
}

void remove_secrets(Comparison& comparison) { SecretRemover(Secrets{}).remove_from(comparison); }

} // namespace cldoctor
