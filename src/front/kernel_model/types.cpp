#include "front/kernel_model/types.hpp"

#include <bit>

#include "text/text.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

using Kind = Type::Kind;

constexpr int deepest_typedef = 64;
constexpr std::size_t largest_described_element = std::size_t{1} << 18;
/// For an `aligned` with no number, which leaves the layout to the device.
constexpr std::size_t unknown_alignment = SIZE_MAX;

std::size_t count_in(std::string_view digits) {
    return static_cast<std::size_t>(std::strtoull(std::string(digits).c_str(), nullptr, 10));
}

std::size_t padded_to(std::size_t size, std::size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

bool has_attribute(const SyntaxNode& declaration, std::string_view kind) {
    return std::ranges::count(declaration.children, kind, &SyntaxNode::kind) > 0;
}

/// 0 if it asks for none.
std::size_t asked_alignment(const SyntaxNode& declaration) {
    const auto attribute = std::ranges::find(declaration.children, "AlignedAttr", &SyntaxNode::kind);
    if (attribute == declaration.children.end()) {
        return 0;
    }
    const std::size_t number = attribute->children.empty() ? 0 : count_in(attribute->children.front().detail);
    return number != 0 ? number : unknown_alignment;
}

Type number_of(Scalar scalar, std::size_t width) {
    const std::size_t size = size_of(scalar) * std::bit_ceil(width);
    return {.kind = Kind::number, .scalar = scalar, .width = width, .size = size, .alignment = size};
}

/// Returns whether the word is a qualifier.
bool qualify(Type& type, std::string_view word) {
    using enum AddressSpace;
    type.space = word == "__global" ? global : word == "__local" ? local : word == "__constant" ? constant : type.space;
    type.is_restrict = type.is_restrict || contains(word, "restrict");
    return includes(
        {"__global", "__local", "__constant", "__private", "__generic", "const", "volatile", "restrict", "__restrict"},
        word);
}

/// The position of the bracket that closes the first one from here on.
std::size_t closing_bracket(const Tokens& tokens, std::size_t at) {
    for (int depth = 0; at < tokens.size(); ++at) {
        depth += tokens[at] == "(" ? 1 : 0;
        if (tokens[at] == ")" && --depth == 0) {
            break;
        }
    }
    return at;
}

bool add_fields(const Type& type, std::size_t offset, Layout& layout) {
    if (type.is_number()) {
        for (std::size_t lane = 0; lane < type.width; ++lane) {
            layout.fields.push_back({offset + lane * size_of(type.scalar), type.scalar});
        }
        return true;
    }
    bool is_plain = type.kind == Kind::array || (type.kind == Kind::record && !type.is_union);
    for (std::size_t index = 0; type.kind == Kind::array && is_plain && index < type.width; ++index) {
        is_plain = add_fields(*type.inner, offset + index * type.inner->size, layout);
    }
    for (const Type::Member& member : type.members) {
        is_plain = is_plain && add_fields(*member.type, offset + member.offset, layout);
    }
    return is_plain;
}

} // namespace

std::string qualifier_of(AddressSpace space) {
    using enum AddressSpace;
    return space == global ? "__global " : space == local ? "__local " : space == constant ? "__constant " : "";
}

std::string Type::text() const {
    if (kind != Kind::pointer) {
        return is_number() ? type_name(scalar, width) : kind == Kind::nothing ? "void" : name;
    }
    return inner->is_number() ? qualifier_of(inner->space) + inner->text() + " *" : "";
}

bool Layout::has_padding() const {
    std::size_t used = 0;
    std::ranges::for_each(fields, [&](const Field& field) { used += size_of(field.type); });
    return used < size;
}

Layout layout_of(const Type& type) {
    if (type.kind == Kind::array) {
        return layout_of(*type.inner);
    }
    if (type.is_number() && type.width != 3) {
        return {size_of(type.scalar), {{0, type.scalar}}};
    }
    Layout layout{type.size};
    if (type.size == 0 || type.size > largest_described_element || !add_fields(type, 0, layout)) {
        layout.fields.clear();
    }
    return layout;
}

Type TypeReader::named(const Tokens& words, int depth) const {
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    const std::string_view last = words.empty() ? "" : words.back();
    if (has("struct") || has("union")) {
        const auto record = records_.find(words.size() > 1 ? last : "");
        return record != records_.end() ? record->second : Type();
    }
    if (has("enum")) {
        return number_of(Scalar::i32, 1);
    }
    if (last == "sampler_t" || (last.starts_with("image") && last.ends_with("_t"))) {
        return {.kind = last == "sampler_t" ? Kind::sampler : Kind::image,
                .name = join({words.begin(), words.end()}, " ")};
    }
    if (const auto alias = typedefs_.find(last); alias != typedefs_.end() && depth < deepest_typedef) {
        Type type = parse(alias->second.text, depth + 1);
        type.size = alias->second.alignment == unknown_alignment ? 0 : type.size;
        type.alignment = alias->second.alignment != 0 && type.size != 0 ? alias->second.alignment : type.alignment;
        return type;
    }
    if (has("half") || has("float") || has("double")) {
        return number_of(has("half") ? Scalar::f16 : has("float") ? Scalar::f32 : Scalar::f64, 1);
    }
    const std::size_t size = has("char") ? 1 : has("short") ? 2 : has("long") ? 8 : has("int") ? 4 : 0;
    if (size == 0 || std::ranges::count(words, "long") > 1) {
        const std::size_t of_bool = has("bool") ? 1 : 0;
        return {.kind = has("void") ? Kind::nothing : Kind::other, .size = of_bool};
    }
    return number_of(compiler::integer_type(size, !has("unsigned")), 1);
}

/// The text has the form "QUALIFIERS NAME * (*)[4][2]", in which only the name is always there.
Type TypeReader::parse(const std::string& text, int depth) const {
    const Tokens tokens = tokens_in(text);
    Tokens words;
    Tokens qualifiers;
    std::size_t lanes = 0;
    std::size_t at = 0;
    const auto next_is = [&](std::size_t ahead, std::string_view token) {
        return at + ahead < tokens.size() && tokens[at + ahead] == token;
    };
    for (Type unused; at < tokens.size(); ++at) {
        if (next_is(0, "__attribute__")) {
            lanes = next_is(3, "ext_vector_type") && at + 5 < tokens.size() ? count_in(tokens[at + 5]) : lanes;
            at = closing_bracket(tokens, at);
        } else if (next_is(0, "(") && (next_is(1, "unnamed") || next_is(1, "anonymous"))) {
            at = closing_bracket(tokens, at);
        } else if (next_is(0, "_Atomic")) {
            ++at;
        } else if (next_is(0, "*") || next_is(0, "[") || next_is(0, "(")) {
            break;
        } else if (is_name(tokens[at]) && !next_is(1, ":")) {
            (qualify(unused, tokens[at]) ? qualifiers : words).push_back(tokens[at]);
        }
    }
    Type type = named(words, depth);
    type = lanes != 0 && lanes <= 16 && type.is_number() ? number_of(type.scalar, lanes) : type;
    std::ranges::for_each(qualifiers, [&](std::string_view word) { qualify(type, word); });

    const auto add_pointers = [&](std::size_t& position) {
        for (; position < tokens.size() && (tokens[position] == "*" || is_name(tokens[position])); ++position) {
            if (tokens[position] == "*") {
                type = {.kind = Kind::pointer,
                        .size = pointer_size_,
                        .alignment = pointer_size_,
                        .inner = std::make_shared<const Type>(type)};
            }
            qualify(type, tokens[position]);
        }
    };
    add_pointers(at);
    std::size_t in_brackets = next_is(0, "(") ? at + 1 : tokens.size();
    at = next_is(0, "(") ? closing_bracket(tokens, at) + 1 : at;
    for (std::size_t last = tokens.size(); last-- > at;) {
        if (tokens[last] == "[" && last + 1 < tokens.size()) {
            const std::size_t length = count_in(tokens[last + 1]);
            type = {.kind = Kind::array,
                    .width = length,
                    .space = type.space,
                    .size = length * type.size,
                    .alignment = type.alignment,
                    .inner = std::make_shared<const Type>(type)};
        }
    }
    add_pointers(in_brackets);
    return type;
}

TypeRef TypeReader::read(const std::string& text) {
    TypeRef& type = known_[text];
    return type != nullptr ? type : type = std::make_shared<const Type>(parse(text, 0));
}

void TypeReader::declare_record(const SyntaxNode& declaration) {
    Type record{.kind = Kind::record, .is_union = declaration.detail == "union"};
    // Clang does not say what number a #pragma pack had.
    bool is_known = !has_attribute(declaration, "MaxFieldAlignmentAttr");
    for (const SyntaxNode& child : declaration.children) {
        declare(child);
        if (child.kind != "FieldDecl") {
            continue;
        }
        const TypeRef type = read(child.type);
        const bool is_packed = has_attribute(declaration, "PackedAttr") || has_attribute(child, "PackedAttr");
        const std::size_t alignment =
            std::max(is_packed ? 1 : read(child.written_type)->alignment, asked_alignment(child));
        if (type->size == 0 || alignment == unknown_alignment) {
            is_known = false;
            continue;
        }
        const std::size_t offset = record.is_union ? 0 : padded_to(record.size, alignment);
        record.members.push_back({offset, type, child.name});
        record.size = std::max(record.size, offset + type->size);
        record.alignment = std::max(record.alignment, alignment);
    }
    is_known = is_known && asked_alignment(declaration) != unknown_alignment;
    record.alignment = is_known ? std::max(record.alignment, asked_alignment(declaration)) : 1;
    record.size = is_known ? padded_to(record.size, record.alignment) : 0;
    if (!declaration.children.empty() || !records_.contains(declaration.name)) {
        records_[declaration.name] = std::move(record);
    }
}

void TypeReader::declare(const SyntaxNode& declaration) {
    if (declaration.kind == "RecordDecl") {
        declare_record(declaration);
    } else if (declaration.kind == "TypedefDecl") {
        // Clang calls a record without a tag by the name of its typedef.
        const std::string& text = declaration.written_type;
        if ((text == "struct " + declaration.name || text == "union " + declaration.name) && records_.contains("")) {
            records_.try_emplace(declaration.name, records_.at(""));
        }
        typedefs_[declaration.name] = {text, asked_alignment(declaration)};
    } else {
        return;
    }
    known_.clear();
}

} // namespace cldoctor::kernel_model
