// Turns uses into kernels. Each use has its own stretch of the input and of the output.

#include "uses.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <memory>

#include <fmt/core.h>

namespace cldoctor::compiler {
namespace {

constexpr std::size_t items_for_scalars = 384;
constexpr std::size_t items_for_vectors = 64;
constexpr std::size_t widest_vector = 128;
constexpr std::array parameter_names{"x", "y", "z"};

using Inputs = std::vector<std::vector<Values>>;

struct UseWithInputs {
    Use use;
    Inputs inputs;
};

std::size_t rounded_up(std::size_t number, std::size_t step) { return (number + step - 1) / step * step; }

std::size_t stride_of(const Operand& operand) {
    return size_of(operand.type) * (operand.is_array ? rounded_up(operand.width, 16) : std::bit_ceil(operand.width));
}

std::string operand_type(const Operand& operand) {
    return type_name(operand.type, operand.is_array ? 1 : operand.width);
}

std::string address(const char* buffer, std::size_t offset, const Operand& operand, const char* qualifier) {
    return fmt::format("(global {}{} *)({} + {} + item * {})", qualifier, operand_type(operand), buffer, offset,
                       stride_of(operand));
}

/// Which use, work-item and lane an expectation is about.
struct Origin {
    std::uint32_t use;
    std::uint16_t item;
    std::uint16_t lane;
};

std::string place_text(const UseWithInputs& entry, const Origin& origin) {
    const Use& use = entry.use;
    Strings arguments;
    for (std::size_t index = 0; index < use.parameters.size(); ++index) {
        Strings texts;
        for (const Value& value : entry.inputs[origin.item][index]) {
            texts.push_back(value.text());
        }
        const Operand& parameter = use.parameters[index];
        arguments.push_back(parameter.is_array
                                ? fmt::format("{} = ({}[]){{{}}}", parameter_names.at(index), operand_type(parameter),
                                              join(texts, ", "))
                                : fmt::format(fmt::runtime(texts.size() > 1 ? "{} = ({})({})" : "{} = ({}){}"),
                                              parameter_names.at(index), operand_type(parameter), join(texts, ", ")));
    }
    return fmt::format("{}{}{}{}", use.result.width > 1 ? fmt::format("element {} of ", origin.lane) : "", use.code,
                       arguments.empty() ? "" : " with ", listed(arguments));
}

/// Appends the use's data to the launch and its block to the source.
void add_use(const UseWithInputs& entry, std::uint32_t number, KernelTest& test, std::vector<Origin>& origins) {
    const auto& [use, inputs] = entry;
    std::string& source = test.launch.source;
    std::string& output = test.launch.arguments[0].bytes;
    std::string& input = test.launch.arguments[1].bytes;
    source += "  {\n";
    for (std::size_t index = 0; index < use.parameters.size(); ++index) {
        const Operand& parameter = use.parameters[index];
        const std::size_t start = rounded_up(input.size(), widest_vector);
        input.resize(start + inputs.size() * stride_of(parameter));
        for (std::size_t item = 0; item < inputs.size(); ++item) {
            for (std::size_t lane = 0; lane < parameter.width; ++lane) {
                inputs[item][index][lane].write(input,
                                                start + item * stride_of(parameter) + lane * size_of(parameter.type));
            }
        }
        source +=
            fmt::format(fmt::runtime(parameter.is_array ? "    global const {} *{} = {};\n" : "    {} {} = *{};\n"),
                        operand_type(parameter), parameter_names.at(index), address("in", start, parameter, "const "));
    }
    const std::size_t start = rounded_up(output.size(), widest_vector);
    output.resize(start + inputs.size() * stride_of(use.result), unwritten_byte);
    const std::string target = address("out", start, use.result, "");
    source += use.declarations.empty() ? "" : "    " + use.declarations + "\n";
    source += use.result.is_array ? fmt::format("    global {} *result = {};\n    {};\n  }}\n",
                                                operand_type(use.result), target, use.code)
                                  : fmt::format("    *{} = {};\n  }}\n", target, use.code);
    for (std::size_t item = 0; item < inputs.size(); ++item) {
        const std::vector<Allowed> allowed = use.reference(inputs[item]);
        for (std::size_t lane = 0; lane < allowed.size(); ++lane) {
            const std::size_t offset = start + item * stride_of(use.result) + lane * size_of(use.result.type);
            test.expectations.push_back({static_cast<std::uint32_t>(offset), use.result.type, allowed[lane]});
            origins.push_back({number, static_cast<std::uint16_t>(item), static_cast<std::uint16_t>(lane)});
        }
    }
}

KernelTest test_of_uses(std::vector<UseWithInputs> given) {
    const auto entries = std::make_shared<const std::vector<UseWithInputs>>(std::move(given));
    const auto origins = std::make_shared<std::vector<Origin>>();
    KernelTest test{.launch = {.source = "kernel void work(global uchar *out, global const uchar *in) {\n"
                                         "  size_t item = get_global_id(0);\n",
                               .global_size = {entries->front().inputs.size()},
                               .arguments = {{.read_back = true}, {}}}};
    Strings names;
    for (std::uint32_t number = 0; number < entries->size(); ++number) {
        add_use((*entries)[number], number, test, *origins);
        add_once(names, (*entries)[number].use.name);
    }
    test.launch.source += "}\n";
    // No buffer may be empty.
    test.launch.arguments[1].bytes.resize(std::max<std::size_t>(test.launch.arguments[1].bytes.size(), 1));
    if (contains(test.launch.source, "double")) {
        test.launch.source.insert(0, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    }
    test.construct = listed(names, 3);
    test.construct_at = [=](std::size_t index) { return (*entries)[(*origins)[index].use].use.name; };
    test.place_at = [=](std::size_t index) { return place_text((*entries)[(*origins)[index].use], (*origins)[index]); };
    test.narrowed_to = [=](std::size_t index) {
        const UseWithInputs& entry = (*entries)[(*origins)[index].use];
        return Tests{test_of_uses({{entry.use, {entry.inputs[(*origins)[index].item]}}}), test_of_uses({entry})};
    };
    if (entries->size() > 1) {
        test.halves = [=] {
            const auto middle = entries->begin() + std::ssize(*entries) / 2;
            return Tests{test_of_uses({entries->begin(), middle}), test_of_uses({middle, entries->end()})};
        };
    }
    return test;
}

/// The references compute in long double, which is only a double on some processors.
bool host_can_judge(Scalar type) { return size_of(type) < 8 || std::numeric_limits<Real>::digits >= 64; }

std::vector<Scalar> usable(const DeviceClaims& claims, std::vector<Scalar> types) {
    std::erase_if(types, [&](Scalar type) { return !claims.has(type) || !host_can_judge(type); });
    return types;
}

} // namespace

Use lanewise(std::string name, std::string code, std::vector<Operand> parameters, Operand result,
             LaneReference reference, std::function<void(Values&)> tame) {
    const auto each_lane = [width = result.width, reference](const std::vector<Values>& arguments) {
        std::vector<Allowed> allowed(width);
        Values of_lane(arguments.size());
        for (std::size_t lane = 0; lane < width; ++lane) {
            for (std::size_t index = 0; index < arguments.size(); ++index) {
                of_lane[index] = arguments[index][lane % arguments[index].size()];
            }
            allowed[lane] = reference(of_lane);
        }
        return allowed;
    };
    return {std::move(name),     std::move(code), std::move(parameters), result, each_lane, std::move(tame), "",
            std::move(reference)};
}

std::string call_of(const std::string& name, std::size_t arity) {
    return fmt::format("{}({})", name, join({parameter_names.begin(), parameter_names.begin() + arity}, ", "));
}

std::string further_results(std::string_view code, Scalar type, std::size_t width) {
    return contains(code, "&part")    ? type_name(type, width) + " part;"
           : contains(code, "&count") ? type_name(Scalar::i32, width) + " count;"
                                      : "";
}

std::size_t vector_width(std::size_t turn) { return std::array<std::size_t, 5>{4, 3, 2, 8, 16}.at(turn % 5); }

std::vector<Scalar> integer_types(const DeviceClaims& claims) {
    using enum Scalar;
    return usable(claims, {i32, u32, i8, u8, i16, u16, i64, u64});
}

std::vector<Scalar> real_types(const DeviceClaims& claims) { return usable(claims, {Scalar::f32, Scalar::f64}); }

std::vector<Scalar> all_types(const DeviceClaims& claims) {
    std::vector<Scalar> types = integer_types(claims);
    std::ranges::copy(real_types(claims), std::back_inserter(types));
    return types;
}

KernelTest test_of_use(Use use, std::vector<std::vector<Values>> inputs) {
    return test_of_uses({{std::move(use), std::move(inputs)}});
}

Tests tests_of(const DeviceClaims& claims, Uses uses, std::size_t per_kernel) {
    const auto is_scalar = [](const Use& use) { return use.result.width == 1 && use.parameters.front().width == 1; };
    // A small table is one kernel. In a large one, scalars get more work-items to make up for their single lane.
    const auto scalars_end =
        uses.size() <= per_kernel ? uses.end() : std::ranges::stable_partition(uses, is_scalar).begin();
    Tests tests;
    for (const std::span<Use> part : {std::span(uses.begin(), scalars_end), std::span(scalars_end, uses.end())}) {
        const bool of_scalars = part.data() == uses.data();
        const std::size_t most = of_scalars ? per_kernel : per_kernel / 3;
        const std::size_t kernels = (part.size() + most - 1) / most;
        for (std::size_t kernel = 0; kernel < kernels; ++kernel) {
            std::vector<UseWithInputs> entries;
            for (std::size_t index = kernel * part.size() / kernels; index < (kernel + 1) * part.size() / kernels;
                 ++index) {
                const std::size_t items = of_scalars ? items_for_scalars : items_for_vectors;
                entries.push_back({part[index], inputs_for(claims, part[index], items)});
            }
            tests.push_back(test_of_uses(std::move(entries)));
        }
    }
    return tests;
}

} // namespace cldoctor::compiler
