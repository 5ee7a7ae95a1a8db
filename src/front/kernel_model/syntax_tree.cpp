#include "front/kernel_model/syntax_tree.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "front/kernel_model/clang.hpp"

namespace cldoctor::kernel_model {
namespace {

/// The text runs to hundreds of megabytes, so it is read as a stream.
class TreeReader : public nlohmann::json_sax<nlohmann::json> {
public:
    explicit TreeReader(const std::string& file) : own_file_(file) {}

    SyntaxNode root;

    bool start_object(std::size_t /*size*/) override {
        if (levels_.empty() || levels_.back().holds_nodes) {
            if (open_.size() >= deepest_syntax) {
                throw NoModel(NoModel::Cause::other, fmt::format("it is nested over {} deep", deepest_syntax));
            }
            open_.push_back(open_.empty() ? &root : &open_.back()->children.emplace_back());
            levels_.push_back({.is_node = true});
        } else {
            levels_.push_back({.key = key_});
        }
        return true;
    }

    bool end_object() override {
        if (levels_.back().is_node) {
            open_.pop_back();
        }
        levels_.pop_back();
        return true;
    }

    bool start_array(std::size_t /*size*/) override {
        if (levels_.empty()) {
            return false;
        }
        // An initialiser's elements come under the second key if it leaves some out.
        levels_.push_back({.holds_nodes = levels_.back().is_node && (key_ == "inner" || key_ == "array_filler")});
        return true;
    }

    bool end_array() override {
        levels_.pop_back();
        return true;
    }

    bool key(string_t& name) override {
        key_ = name;
        return true;
    }

    bool string(string_t& value) override {
        if (open_.empty()) {
            return false;
        }
        SyntaxNode& node = *open_.back();
        if (key_ == "file" && key_at(0) != "includedFrom") {
            // Clang names a location's file only if it is not that of the location before.
            is_in_own_file_ = value == own_file_;
        } else if (levels_.back().is_node || (is_node_at(1) && key_at(0) == "referencedDecl" && key_ != "kind")) {
            take_text(node, value);
        } else if (is_node_at(1) && key_at(0) == "referencedDecl") {
            node.is_enumerator = value == "EnumConstantDecl";
        } else if (is_node_at(1) && (key_ == "qualType" || key_ == "desugaredQualType")) {
            take_type(node, value);
        }
        return true;
    }

    bool number_unsigned(number_unsigned_t value) override {
        if (key_ == "offset") {
            offset_ = static_cast<std::size_t>(value);
        } else if (key_ == "tokLen" && !open_.empty()) {
            take_location(*open_.back(), static_cast<std::size_t>(value));
        }
        return true;
    }

    bool boolean(bool value) override {
        if (!open_.empty() && levels_.back().is_node) {
            open_.back()->is_postfix |= key_ == "isPostfix" && value;
            open_.back()->is_arrow |= key_ == "isArrow" && value;
        }
        return true;
    }

    bool null() override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) override {
        return false;
    }

private:
    struct Level {
        std::string key; ///< That this object is the value of.
        bool is_node = false;
        bool holds_nodes = false;
    };

    [[nodiscard]] std::string_view key_at(std::size_t above) const {
        return above < levels_.size() ? std::string_view(levels_[levels_.size() - 1 - above].key) : "";
    }
    [[nodiscard]] bool is_node_at(std::size_t above) const {
        return above < levels_.size() && levels_[levels_.size() - 1 - above].is_node;
    }

    void take_text(SyntaxNode& node, const std::string& value) const {
        if (key_ == "kind") {
            node.kind = value;
        } else if (key_ == "id") {
            node.id = value;
        } else if (key_ == "name") {
            node.name = value;
        } else if (key_ == "opcode" || key_ == "castKind" || key_ == "tagUsed" || key_ == "value") {
            node.detail = value;
        }
    }

    void take_type(SyntaxNode& node, const std::string& value) const {
        if (key_at(0) == "type" && key_ == "qualType") {
            node.written_type = value;
        }
        std::string* const type = key_at(0) == "type"                ? &node.type
                                  : key_at(0) == "computeResultType" ? &node.computed_type
                                                                     : nullptr;
        if (type != nullptr && (type->empty() || key_ == "desugaredQualType")) {
            *type = value;
        }
    }

    void take_location(SyntaxNode& node, std::size_t length) const {
        const bool is_expansion = key_at(0) == "expansionLoc";
        const std::size_t above = is_expansion ? 1 : 0;
        if (key_at(above) == "loc" && is_node_at(above + 1)) {
            node.name_offset = offset_;
        } else if (key_at(above) == "begin" && is_node_at(above + 2)) {
            node.span.begin = offset_;
            node.is_own = is_in_own_file_;
            node.is_from_macro = is_expansion;
        } else if (key_at(above) == "end" && is_node_at(above + 2)) {
            node.span.end = offset_ + length;
        }
    }

    const std::string& own_file_;
    std::vector<Level> levels_;
    std::vector<SyntaxNode*> open_;
    std::string key_;
    std::size_t offset_ = 0;
    bool is_in_own_file_ = false;
};

} // namespace

bool is_cast(const SyntaxNode& node) { return node.kind.ends_with("CastExpr") && !node.children.empty(); }

const SyntaxNode& without_casts(const SyntaxNode& node) {
    const SyntaxNode* inner = &node;
    while (is_cast(*inner) || (inner->kind == "ParenExpr" && !inner->children.empty())) {
        inner = &inner->children.back();
    }
    return *inner;
}

bool is_literal(const SyntaxNode& node) {
    const bool combines = is_cast(node) || node.kind == "ParenExpr" || node.kind == "UnaryOperator" ||
                          node.kind == "BinaryOperator" || node.kind == "AsTypeExpr";
    // From the right, since a long sum leans to the left.
    return combines ? std::all_of(node.children.rbegin(), node.children.rend(), is_literal)
                    : node.kind.ends_with("Literal") || node.kind == "UnaryExprOrTypeTraitExpr";
}

bool assigns(const SyntaxNode& node) {
    return node.kind == "CompoundAssignOperator" ||
           (node.kind.ends_with("aryOperator") && (node.detail == "=" || node.detail == "++" || node.detail == "--"));
}

SyntaxNode parse_syntax_tree(std::string_view json, const std::string& file) {
    TreeReader reader(file);
    if (!nlohmann::json::sax_parse(json.begin(), json.end(), &reader) || reader.root.kind != "TranslationUnitDecl") {
        throw NoModel(NoModel::Cause::other, "Clang's syntax tree cannot be read");
    }
    return std::move(reader.root);
}

} // namespace cldoctor::kernel_model
