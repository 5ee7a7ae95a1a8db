// What the outputs of a launch hold.

#include <CL/cl.h>
#include <fmt/core.h>

#include "front/judging/comparison.hpp"
#include "opencl/number_types.hpp"
#include "text/pattern.hpp"

namespace cldoctor::verify {
namespace {

using compiler::Scalar;
using kernel_model::Layout;

Layout array_of(Scalar type) { return {size_of(type), {{0, type}}}; }

Elements words_in(const LaunchArgument& argument) {
    return {array_of(argument.bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8), false, true};
}

/// From the name of the type that a driver gives, which says nothing of typedefs, structs or casts.
Elements declared_elements(const LaunchArgument& argument, const std::string& type_name) {
    static const Pattern pointer(R"(([a-z]+)(\d*) *\*)");
    const Strings parts = pointer.match(type_name);
    for (std::uint8_t number = 0; number <= static_cast<std::uint8_t>(Scalar::f64) && !parts.empty(); ++number) {
        const auto type = static_cast<Scalar>(number);
        if (const std::size_t size = size_of(type); compiler::type_name(type) == parts[1]) {
            return {parts[2] == "3" ? Layout{4 * size, {{0, type}, {size, type}, {2 * size, type}}} : array_of(type)};
        }
    }
    return words_in(argument);
}

/// By the types through which the kernel writes there, which need not be the parameter's own.
Elements modelled_elements(const Launch& launch, const kernel_model::Model& model, std::size_t argument) {
    const LaunchArgument& given = launch.arguments[argument];
    const kernel_model::TypeRef& pointee = model.parameters().at(argument).type->inner;
    const Layout declared = pointee ? layout_of(*pointee) : Layout();
    std::vector<Layout> written;
    bool is_offset = false;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& each = launch.arguments[index];
        for (const kernel_model::TypeRef& type :
             each.shares.value_or(index) == argument ? model.written_as(index) : std::vector<kernel_model::TypeRef>()) {
            is_offset = is_offset || (each.part && each.part->start != 0);
            if (Layout layout = layout_of(*type); std::ranges::count(written, layout) == 0) {
                written.push_back(std::move(layout));
            }
        }
    }
    const Layout& layout = written.size() == 1 ? written.front() : declared;
    const auto may_pad = [](const Layout& each) { return each.fields.empty() || each.has_padding(); };
    if (layout.fields.empty() || ((written.size() > 1 || is_offset) && layout.fields.size() > 1)) {
        Elements words = words_in(given);
        words.may_hide_padding = std::ranges::any_of(written, may_pad);
        return words;
    }
    // A pointer that is cast need not point to a whole number of elements from the start.
    return {layout, written.size() < 2,
            std::ranges::any_of(written, [&](const Layout& each) { return each != declared && may_pad(each); })};
}

} // namespace

Scalar channel_scalar(std::uint32_t channel_type) {
    const NumberType& type = *number_type_named(number_of_channels(channel_type));
    return type.kind != 'f' ? compiler::integer_type(type.size, type.kind == 'i')
           : type.size == 2 ? Scalar::f16
                            : Scalar::f32;
}

std::string argument_phrase(const Parameters& parameters, std::size_t argument) {
    const bool is_named = argument < parameters.size() && !parameters[argument].name.empty();
    return fmt::format("argument {}{}", argument,
                       is_named ? fmt::format(", `{} {}`", parameters[argument].type, parameters[argument].name) : "");
}

Comparison::Comparison(const Launch& launch, const Parameters& parameters, const kernel_model::Model* model,
                       bool has_reals)
    : has_reals_(has_reals) {
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        const LaunchArgument& argument = launch.arguments[index];
        Elements elements =
            argument.kind == ArgumentKind::image ? Elements{array_of(channel_scalar(argument.image.channel_type))}
            : !argument.read_back                ? words_in(argument)
            : model != nullptr                   ? modelled_elements(launch, *model, index)
                               : declared_elements(argument, index < parameters.size() ? parameters[index].type : "");
        const bool is_whole = argument.bytes.size() % size_of(elements.layout.fields.front().type) == 0;
        elements_.push_back(is_whole ? std::move(elements) : words_in(argument));
    }
}

Comparison Comparison::of_padding() const {
    Comparison comparison = *this;
    for (Elements& elements : comparison.elements_) {
        Layout padding{elements.layout.size};
        std::size_t end = 0;
        const auto fill_up_to = [&](std::size_t offset) {
            for (; end < offset; ++end) {
                padding.fields.push_back({end, Scalar::u8});
            }
        };
        for (const Layout::Field& field : elements.layout.fields) {
            fill_up_to(field.offset);
            end = field.offset + size_of(field.type);
        }
        fill_up_to(padding.size);
        elements = {padding};
    }
    return comparison;
}

} // namespace cldoctor::verify
