#include "layer/sure_accesses.hpp"

#include <algorithm>
#include <span>

#include "text/tokens.hpp"

namespace cldoctor::trace {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool is_among(std::string_view token, Spellings words) { return std::ranges::find(words, token) != words.end(); }

bool starts_with_any(std::string_view token, Spellings starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return token.starts_with(start); });
}

bool is_type_word(std::string_view token) {
    return is_among(token.substr(0, token.find_last_not_of("0123456789") + 1),
                    {"const", "local", "__local", "unsigned", "size_t", "char", "uchar", "short", "ushort", "int",
                     "uint", "long", "ulong", "float", "double"});
}

bool is_image_access(std::string_view token) { return starts_with_any(token, {"read_image", "write_image"}); }

/// Any other name before a bracket may be a macro that drops what it is given.
bool is_plain_function(std::string_view token) {
    return is_image_access(token) || starts_with_any(token, {"get_global_", "get_local_", "get_group_", "convert_"});
}

/// Follows one kernel, from its list of parameters on.
class FirstWorkItem {
public:
    FirstWorkItem(std::span<const std::string_view> code, std::size_t start) : code_(code), at_(start) {}

    /// Returns whether a body follows them.
    bool read_parameters() {
        do {
            const std::size_t first = at_;
            while (is_name(token()) || token() == "*") {
                ++at_;
            }
            if (at_ < first + 2) {
                return false;
            }
            parameters_[token(-1)] = found_.parameter_count++;
        } while (take({","}));
        return take({")", "{"});
    }

    SureAccesses follow() {
        while (take({"if", "("}) ? pass_guard() : pass_statement()) {
        }
        return found_;
    }

private:
    [[nodiscard]] std::string_view token(std::ptrdiff_t ahead = 0) const {
        const std::size_t position = at_ + static_cast<std::size_t>(ahead);
        return position < code_.size() ? code_[position] : std::string_view();
    }

    [[nodiscard]] bool comes(Spellings words, std::ptrdiff_t ahead = 0) const {
        return std::ranges::all_of(words, [&](std::string_view word) { return token(ahead++) == word; });
    }

    bool take(Spellings words) {
        const bool is_there = comes(words);
        at_ += is_there ? words.size() : 0;
        return is_there;
    }

    [[nodiscard]] bool comes_global_id(std::ptrdiff_t ahead) const {
        return comes({"get_global_id", "("}, ahead) && token(ahead + 3) == ")";
    }

    /// `index < limit` or `index >= limit`.
    bool take_comparison(Spellings relation) {
        if (!comes_global_id(0) && !global_ids_.contains(token())) {
            return false;
        }
        at_ += comes_global_id(0) ? 4 : 1;
        if (!take(relation)) {
            return false;
        }
        const std::string_view limit = token();
        ++at_;
        if (const auto parameter = parameters_.find(limit); parameter != parameters_.end()) {
            guards_.positive_parameters.insert(parameter->second);
            return true;
        }
        return starts_with_any(limit, {"1", "2", "3", "4", "5", "6", "7", "8", "9"});
    }

    /// Enters `if (x < width && y < height)`, or passes `if (x >= width || y >= height) return;`.
    bool pass_guard() {
        guards_.needs_zero_offset = true;
        const bool leaves = token(comes_global_id(0) ? 4 : 1) == ">";
        do {
            if (!(leaves ? take_comparison({">", "="}) : take_comparison({"<"}))) {
                return false;
            }
        } while (leaves ? take({"|", "|"}) : take({"&", "&"}));
        return leaves ? take({")", "return", ";"}) || take({")", "{", "return", ";", "}"})
                      : take({")", "{"}) || take({")"});
    }

    /// Whether the variable that stands here is assigned to or stepped.
    [[nodiscard]] bool is_changed() const {
        return (comes({"="}, 1) && !comes({"="}, 2)) ||
               (is_among(token(1), {"+", "-", "*", "/", "%", "^"}) && token(2) == "=") || comes({"<", "<", "="}, 1) ||
               comes({">", ">", "="}, 1) || comes({"+", "+"}, 1) || comes({"-", "-"}, 1) || comes({"+", "+"}, -2) ||
               comes({"-", "-"}, -2);
    }

    bool pass_name(bool is_declared) {
        const std::string_view name = token();
        const auto parameter = parameters_.find(name);
        const bool is_followed = parameter != parameters_.end() || global_ids_.contains(name);
        if (is_declared) {
            variables_.insert(name);
            if (token(1) == "=" && comes_global_id(2) && is_among(token(6), {",", ";"})) {
                global_ids_.insert(name);
            }
            return !is_followed;
        }
        if (!is_followed || token(-1) == "." || comes({"-", ">"}, -2)) {
            return token(1) == "(" ? is_plain_function(name) : !is_among(name, {"sizeof", "vec_step", "__alignof__"});
        }
        const bool is_behind_star = token(-1) == "*" && is_among(token(-2), {";", "{", "="});
        if (parameter != parameters_.end() &&
            (token(1) == "[" || is_behind_star || (token(-1) == "(" && is_image_access(token(-2))))) {
            found_.by_parameter.try_emplace(parameter->second, guards_);
            return true;
        }
        return !is_changed();
    }

    /// A statement that starts with any other name may be a macro that branches.
    bool pass_statement() {
        const bool declares = is_type_word(token());
        if (!declares && token() != "*" && !is_image_access(token()) && !parameters_.contains(token()) &&
            !variables_.contains(token())) {
            return false;
        }
        for (int depth = 0; !take({";"}); ++at_) {
            const bool is_declared = declares && depth == 0 && (is_type_word(token(-1)) || token(-1) == ",");
            depth += is_among(token(), {"(", "["}) ? 1 : is_among(token(), {")", "]"}) ? -1 : 0;
            // What follows these may not be evaluated, or only for its address.
            if (is_among(token(), {"", "#", "{", "}", "?", "&", "|"}) || (is_declared && !is_name(token())) ||
                (is_name(token()) && !is_type_word(token()) && !pass_name(is_declared))) {
                return false;
            }
        }
        return true;
    }

    std::span<const std::string_view> code_;
    std::size_t at_;
    std::map<std::string_view, std::size_t> parameters_;
    std::set<std::string_view> variables_;
    std::set<std::string_view> global_ids_; ///< The variables that hold one.
    AccessGuards guards_;
    SureAccesses found_;
};

} // namespace

std::map<std::string, SureAccesses> sure_accesses(std::string_view source) {
    std::vector<std::string_view> code;
    for (const auto& line : token_lines(source)) {
        // Of a directive, only its "#" is kept.
        code.insert(code.end(), line.begin(), !line.empty() && line[0] == "#" ? line.begin() + 1 : line.end());
    }
    std::map<std::string, SureAccesses> kernels;
    bool is_kernel = false;
    for (std::size_t at = 0; at + 2 < code.size(); ++at) {
        is_kernel = is_among(code[at], {"kernel", "__kernel"}) || (is_kernel && !is_among(code[at], {";", "{"}));
        if (is_kernel && code[at] == "void" && code[at + 2] == "(") {
            const auto [kernel, is_first] = kernels.try_emplace(std::string(code[at + 1]));
            // Which of two definitions is compiled is not known.
            FirstWorkItem item(code, at + 3);
            kernel->second = is_first && item.read_parameters() ? item.follow() : SureAccesses();
        }
    }
    return kernels;
}

} // namespace cldoctor::trace
