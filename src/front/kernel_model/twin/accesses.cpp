// The part of FunctionRewriter that follows pointers to their origins, and checks reads and writes.

#include <numeric>

#include <fmt/core.h>

#include "front/kernel_model/twin/rewriter.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model::twin {
namespace {

/// Taken for a type whose layout the model does not know.
constexpr std::size_t size_if_unknown = 256;

bool has_misaligned_member(const Type& record) {
    return record.size == 0 || std::ranges::any_of(record.members, [&](const Type::Member& member) {
               return member.offset % member.type->alignment != 0 || record.alignment < member.type->alignment;
           });
}

/// Those of `lanes` that a suffix such as "xy", "s01" or "hi" picks.
std::vector<std::size_t> picked(std::vector<std::size_t> lanes, std::string_view suffix) {
    std::vector<std::size_t> chosen;
    if (lanes.size() == 3) {
        lanes.push_back(lanes.back());
    }
    const bool by_half = suffix == "lo" || suffix == "hi";
    if (by_half || suffix == "even" || suffix == "odd") {
        for (std::size_t index = 0; index < lanes.size() / 2; ++index) {
            chosen.push_back(lanes[by_half ? index + (suffix == "hi" ? lanes.size() / 2 : 0)
                                           : 2 * index + (suffix == "odd" ? 1 : 0)]);
        }
        return chosen;
    }
    const bool by_number = suffix.starts_with('s') || suffix.starts_with('S');
    for (const char letter : suffix.substr(by_number ? 1 : 0)) {
        const std::size_t found =
            std::string_view(by_number ? "0123456789abcdef0123456789ABCDEF" : "xyzwrgba").find(letter);
        chosen.push_back(lanes[found % (by_number ? 16 : 4) % lanes.size()]);
    }
    return chosen;
}

} // namespace

FunctionRewriter::Origin FunctionRewriter::origin_of_variable(const SyntaxNode& reference) {
    const TypeRef type = type_of(reference);
    if (type->kind == Type::Kind::array && type->width == 0) {
        return {"cldr_anything()"};
    }
    std::vector<Variable>& all = shared_.twin.variables;
    const auto [entry, is_new] =
        unit_.variables.try_emplace(reference.id, trace::first_variable + static_cast<std::uint32_t>(all.size()));
    if (is_new) {
        all.push_back({reference.name, type});
    }
    std::string shadows = "0, 0";
    if (type->space == AddressSpace::local) {
        if (local_positions_.try_emplace(reference.id, traits.local_bytes).second) {
            traits.local_bytes += (type->size + 63) / 64 * 64;
            ++traits.local_variables;
        }
        shadows = fmt::format("sizeof({}) <= {} ? CLDR_SHADOWS_OF(cldr_s) : 0, {}", reference.name, type->size,
                              local_positions_[reference.id]);
    }
    if (type->space == AddressSpace::global || (type->space == AddressSpace::local && type->size == 0)) {
        traits.in_part |= bit_of(trace::Check::races);
    }
    return {fmt::format("cldr_variable((size_t)&{0}, sizeof({0}), {1}, {2}, {3})", reference.name,
                        space_macro(type->space), entry->second, shadows),
            true};
}

const std::string* FunctionRewriter::origin_beside(const SyntaxNode& variable) const {
    const SyntaxNode& bare = without_parentheses(variable);
    const auto found = bare.kind == "DeclRefExpr" ? origins_.find(bare.id) : origins_.end();
    return found != origins_.end() ? &found->second : nullptr;
}

FunctionRewriter::Origin FunctionRewriter::visit_object(const SyntaxNode& object) {
    if (object.kind == "DeclRefExpr") {
        return origin_of_variable(object);
    }
    if (object.kind == "ParenExpr") {
        return visit_object(object.children.at(0));
    }
    if (object.kind == "MemberExpr") {
        const SyntaxNode& base = object.children.at(0);
        Origin origin = object.is_arrow ? visit_pointer(base) : visit_object(base);
        origin.is_packed |=
            has_misaligned_member(object.is_arrow && is_pointer(base) ? *type_of(base)->inner : *type_of(base));
        origin.is_direct &= !object.is_arrow;
        return origin;
    }
    if (object.kind == "UnaryOperator" && object.detail == "*") {
        Origin origin = visit_pointer(object.children.at(0));
        origin.is_direct = false;
        return origin;
    }
    if (object.kind != "ArraySubscriptExpr") {
        visit(object);
        return {"cldr_anything()", true};
    }
    const bool is_reversed = is_pointer(object.children.at(1));
    const SyntaxNode& base = object.children[is_reversed ? 1 : 0];
    const SyntaxNode& index = object.children[is_reversed ? 0 : 1];
    Origin origin = visit_pointer(base);
    visit(index);
    origin.is_direct &= base.detail == "ArrayToPointerDecay" && index.kind == "IntegerLiteral" &&
                        std::strtoull(index.detail.c_str(), nullptr, 10) < type_of(base.children.at(0))->width;
    return origin;
}

/// The original is shorter, but its calls lack the arguments that the twin's functions take.
std::string FunctionRewriter::pointer_type(const SyntaxNode& node, const std::string& rewritten, bool of_address) {
    return fmt::format("__typeof__(&{}({}))", of_address ? "" : "*",
                       calls_own_function(node) ? std::string_view(rewritten) : original(node.span));
}

FunctionRewriter::Origin FunctionRewriter::look_up(const SyntaxNode& pointer) {
    const TypeRef type = type_of(pointer);
    const AddressSpace space = type->inner != nullptr ? type->inner->space : AddressSpace::unnamed;
    const std::string text = text_of(pointer);
    traits.in_part |= space == AddressSpace::unnamed ? bit_of(trace::Check::bounds) : 0;
    if (space == AddressSpace::unnamed && !contains(pointer.type, "__generic")) {
        replace(pointer, text);
        return {"cldr_anything()"};
    }
    traits.looks_up = true;
    const std::string origin = add_variable("cldr_object");
    replace(pointer, fmt::format("({{ {} cldr_v = {}; {} = cldr_find(cldr_s, {}, (size_t)cldr_v); cldr_v; }})",
                                 pointer_type(pointer, text, false), text, origin, space_macro(space)));
    return {origin};
}

FunctionRewriter::Origin FunctionRewriter::visit_pointer(const SyntaxNode& pointer) {
    if (is_constant(pointer)) {
        return {without_casts(pointer).kind == "StringLiteral" ? "cldr_anything()" : "cldr_nothing()"};
    }
    if (pointer.children.empty()) {
        return look_up(pointer);
    }
    const SyntaxNode& first = pointer.children.front();
    const SyntaxNode& last = pointer.children.back();
    if (pointer.detail == "ArrayToPointerDecay" || (pointer.kind == "UnaryOperator" && pointer.detail == "&")) {
        return visit_object(first);
    }
    if (const std::string* const beside = origin_beside(first);
        beside != nullptr && (pointer.detail == "LValueToRValue" || assigns(pointer))) {
        visit(pointer);
        return {*beside};
    }
    if (pointer.kind == "ParenExpr" || (is_cast(pointer) && pointer.detail != "LValueToRValue" && is_pointer(last))) {
        return visit_pointer(last);
    }
    if (pointer.kind == "BinaryOperator" && !assigns(pointer)) {
        const bool is_last = is_pointer(last);
        visit(is_last ? first : last);
        return visit_pointer(is_last ? last : first);
    }
    if (pointer.kind == "ConditionalOperator") {
        const std::string choice = add_variable("bool");
        replace(first, fmt::format("({} = ({}) != 0)", choice, text_of(first)));
        const std::string one = visit_pointer(pointer.children.at(1)).text;
        return {fmt::format("({} ? {} : {})", choice, one, visit_pointer(last).text)};
    }
    if (pointer.kind != "CallExpr" || !unit_.own_functions.contains(callee_of(pointer).id)) {
        return look_up(pointer);
    }
    const std::string origin = add_variable("cldr_object");
    const std::string call = text_of(pointer);
    replace(pointer,
            fmt::format("({{ __typeof__({0}) cldr_v = {0}; {1} = cldr_s->returned; cldr_v; }})", call, origin));
    return {origin};
}

std::string FunctionRewriter::keeping_origin(const SyntaxNode& pointer, const std::string& origin,
                                             const std::string& type) {
    const std::size_t mark = edits_.size();
    const std::string from = visit_pointer(pointer).text;
    const std::string text = take(pointer.span, mark);
    return fmt::format("({{ {} cldr_v = {}; {} = {}; cldr_v; }})",
                       type.empty() ? pointer_type(pointer, text, false) : type, text, origin, from);
}

FunctionRewriter::Target FunctionRewriter::locate(const SyntaxNode& object) {
    // A lane has no address, so its vector stands in for it.
    Target target{&without_parentheses(object)};
    std::vector<std::string_view> suffixes;
    while (!target.through_arrow &&
           (target.whole->kind == "ExtVectorElementExpr" ||
            (target.whole->kind == "ArraySubscriptExpr" && type_of(target.whole->children.at(0))->is_number() &&
             !is_pointer(target.whole->children.at(1))))) {
        if (target.whole->kind == "ArraySubscriptExpr") {
            visit(target.whole->children[1]);
            target.has_variable_lane = true;
        } else {
            const std::string_view text = original(target.whole->span);
            suffixes.insert(suffixes.begin(), text.substr(text.find_last_of(".> \n") + 1));
        }
        target.whole = &without_parentheses(target.whole->children.at(0));
        target.through_arrow = is_pointer(*target.whole);
    }
    const SyntaxNode& whole = *target.whole;
    target.type = target.through_arrow ? type_of(whole)->inner : type_of(whole);
    const AddressSpace space = target.type->space;
    if (whole.kind == "DeclRefExpr" && space == AddressSpace::unnamed) {
        return target;
    }
    target.lanes.resize(target.type->is_number() ? target.type->width : 0);
    std::iota(target.lanes.begin(), target.lanes.end(), std::size_t{0});
    for (const std::string_view suffix : target.lanes.empty() ? std::vector<std::string_view>() : suffixes) {
        target.lanes = picked(target.lanes, suffix);
    }
    const std::size_t mark = edits_.size();
    target.origin = target.through_arrow ? visit_pointer(whole) : visit_object(whole);
    target.is_shared =
        space == AddressSpace::global || space == AddressSpace::local || contains(whole.type, "__generic");
    const bool has_shadows =
        space == AddressSpace::local && (checks(trace::Check::races) || checks(trace::Check::unset));
    if (!target.origin.is_direct || target.through_arrow || has_shadows) {
        const std::string text = take(whole.span, mark);
        const std::string type = pointer_type(whole, text, !target.through_arrow);
        // A pointer to a member of a packed struct would claim the alignment of its type.
        target.declaration = fmt::format(
            target.origin.is_packed ? fmt::runtime("typedef __typeof__(*({0})0) cldr_e __attribute__((aligned(1))); "
                                                   "cldr_e *cldr_p = (cldr_e *){1}({2});")
                                    : fmt::runtime("{0} cldr_p = {1}({2});"),
            type, target.through_arrow ? "" : "&", text);
    }
    return target;
}

std::string FunctionRewriter::access_check(const SyntaxNode& place, const std::string& what, const std::string& pointer,
                                           const Type& pointee, const Origin& origin, const std::string& extent,
                                           unsigned how, const std::string& hash) {
    const std::uint32_t number = add_site(place.span, what);
    Site& site = shared_.twin.sites[number];
    site.reads = (how & reading) != 0;
    site.writes = (how & writing) != 0;
    site.is_atomic = (how & atomically) != 0;
    if (pointee.space != AddressSpace::constant &&
        (pointee.space != AddressSpace::unnamed ||
         shared_.twin.model->launch.options.find("-cl-std=") != std::string::npos)) {
        site.in_slots = shared_.sites_in_slots++ % 256;
    }
    return fmt::format("cldr_access(cldr_s, {}, {}, (size_t){}{}, {}, {}, {}, {}, {})", origin.text,
                       space_macro(pointee.space),
                       pointee.space == AddressSpace::unnamed ? "(const volatile void *)" : "", pointer, extent, how,
                       number, site.in_slots.value_or(0), site.writes && !site.reads && !site.is_atomic ? hash : "0");
}

std::string FunctionRewriter::diversion(const std::string& check, const Type& pointee, std::size_t size, unsigned how) {
    const std::size_t room = pointee.space == AddressSpace::global ? trace::fault_buffer_part
                             : size != 0                           ? size
                                                                   : size_if_unknown;
    std::size_t& largest = shared_.largest_access[pointee.space];
    largest = std::max(largest, room);
    return fmt::format("if (!{}{}) cldr_p = (__typeof__(cldr_p)){}_SPARE{}(cldr_s, {});", check,
                       size == 0 || size > room ? fmt::format(" && sizeof(*cldr_p) <= {}", room) : "",
                       space_macro(pointee.space), pointee.space == AddressSpace::constant ? "_AT" : "", how);
}

std::string FunctionRewriter::guard(const Target& target, const SyntaxNode& place, unsigned how,
                                    const std::string& hash) {
    if (target.declaration.empty()) {
        return "";
    }
    const Type& type = *target.type;
    std::string extent = "0, sizeof(*cldr_p)";
    if (!target.lanes.empty()) {
        const std::set<std::size_t> lanes(target.lanes.begin(), target.lanes.end());
        const std::size_t count = *lanes.rbegin() + 1 - *lanes.begin();
        const bool is_whole = (how & writing) != 0 && count == type.width;
        how |= count != lanes.size() || target.has_variable_lane ? loosely : 0U;
        extent = is_whole || type.width == 1
                     ? extent
                     : fmt::format("{}, {}", *lanes.begin() * size_of(type.scalar), count * size_of(type.scalar));
    }
    how |= type.kind == Type::Kind::record || type.kind == Type::Kind::other ? of_record : 0U;
    how |= typed;
    const std::string alignment = target.origin.is_packed ? ", 1" : ", __alignof__(*cldr_p)";
    return diversion(access_check(place, "", "cldr_p", type, target.origin, extent + alignment, how, hash), type,
                     type.size, how);
}

void FunctionRewriter::visit_access(const SyntaxNode& object, unsigned how) {
    if (const Target target = locate(object); !target.declaration.empty()) {
        replace(*target.whole, fmt::format("({}({{ {} {} cldr_p; }}))", target.through_arrow ? "" : "*",
                                           target.declaration, guard(target, object, how)));
    }
}

void FunctionRewriter::visit_assignment(const SyntaxNode& node) {
    const SyntaxNode& object = node.children.front();
    const SyntaxNode& value = node.children.back();
    const TypeRef type = type_of(node);
    if (const std::string* const beside = origin_beside(object); beside != nullptr && node.detail == "=") {
        replace(value, keeping_origin(value, *beside, fmt::format("__typeof__(&*{})", original(object.span))));
        return;
    }
    if (node.detail != "=" && checks(trace::Check::arithmetic) && visit_checked_update(node)) {
        return;
    }
    const bool needs_value = node.detail == "=" && type->is_number() &&
                             without_parentheses(object).kind != "DeclRefExpr" &&
                             (checks(trace::Check::races) || checks(trace::Check::arithmetic));
    if (!needs_value && (node.detail != "=" || !type->is_number() || type_of(object)->space != AddressSpace::local)) {
        visit_access(object, node.detail == "=" ? writing : reading | writing);
        if (&value != &object) {
            visit(value);
        }
        return;
    }
    const std::size_t mark = edits_.size();
    const Target target = locate(object);
    if (target.declaration.empty() && !target.is_shared) {
        visit(value);
        return;
    }
    if (!target.declaration.empty()) {
        replace(*target.whole, target.through_arrow ? "cldr_p" : "(*cldr_p)");
    }
    const std::string place = take(object.span, mark);
    const std::string given = text_of(value);
    const std::string stored = target.is_shared ? store_check(object, *type, "cldr_w") : "";
    replace(node,
            fmt::format("({{ {} {} cldr_w = ({}); {} {} {} = cldr_w; }})", target.declaration, type->text(), given,
                        stored, guard(target, object, writing, target.is_shared ? hash_of(*type, "cldr_w") : "1"),
                        place));
}

} // namespace cldoctor::kernel_model::twin
