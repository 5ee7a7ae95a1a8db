#include "front/kernel_model/twin/screening.hpp"

#include <fmt/core.h>

#include "text/embedded.hpp"

namespace cldoctor::kernel_model::twin {
namespace {

constexpr std::uint64_t most_variable_bytes = 1 << 20;

} // namespace

trace::Content content_written(const Model& kernel, std::size_t parameter) {
    using enum trace::Content;
    const Parameter& given = kernel.parameters()[parameter];
    const Type& type = *given.type;
    if (type.kind == Type::Kind::image) {
        return contains(type.name, "write") ? words : nothing;
    }
    if (type.kind != Type::Kind::pointer || type.inner->space != AddressSpace::global ||
        (given.is_const && kernel.written_as(parameter).empty() && !kernel.has(&Function::reads_addresses))) {
        return nothing;
    }
    const Layout layout = layout_of(*type.inner);
    const auto has_only = [&](Scalar scalar) {
        return !layout.fields.empty() &&
               std::ranges::count(layout.fields, scalar, &Layout::Field::type) == std::ssize(layout.fields);
    };
    return has_only(Scalar::f32) ? floats : has_only(Scalar::f64) ? doubles : words;
}

bool is_plain_data(const Type& type) {
    return type.size != 0 && type.kind != Type::Kind::pointer && (!type.inner || is_plain_data(*type.inner)) &&
           std::ranges::all_of(type.members, [](const Type::Member& member) { return is_plain_data(*member.type); });
}

bool shares_addresses(const Model& kernel) {
    const auto moves_pointer = [](const Access& access) {
        return access.element->space != AddressSpace::local && access.element->size != 0 &&
               !is_plain_data(*access.element);
    };
    return std::ranges::any_of(kernel.functions(), [&](const Function* function) {
        return function->reads_addresses || std::ranges::any_of(function->accesses, moves_pointer);
    });
}

void add_kernels_for_screening(trace::TwinProgram& program, bool has_doubles, bool has_hidden_state) {
    std::string& source = program.launch.source;
    source += fmt::format("\n#define CLDR_HAS_DOUBLES {:d}\n#define CLDR_FLOATS {}\n#define CLDR_DOUBLES {}\n{}",
                          has_doubles, static_cast<int>(trace::Content::floats),
                          static_cast<int>(trace::Content::doubles), embedded_file("twin_comparison.cl"));
    std::string statements;
    std::uint64_t bytes = 0;
    for (const auto& [name, size] : program.variables) {
        statements += fmt::format(
            "for (size_t cldr_i = 0; cldr_i < {}; ++cldr_i) *cldr_to++ = ((__global uchar *)&{})[cldr_i];\n", size,
            name);
        bytes += size;
    }
    if (has_hidden_state || !program.launch.other_units.empty() || bytes > most_variable_bytes) {
        program.variables.clear();
    } else if (bytes > 0) {
        source += fmt::format("__kernel void {}(__global uchar *cldr_to) {{\n{}}}\n", trace::saving_kernel, statements);
    }
}

} // namespace cldoctor::kernel_model::twin
