#include "verify/comparison.hpp"

#include <cmath>

#include <CL/cl.h>
#include <fmt/core.h>

#include "text/pattern.hpp"

namespace cldoctor::verify {
namespace {

using compiler::Real;
using compiler::Scalar;
using compiler::Value;

constexpr std::size_t most_sampled = 65536;

Scalar channel_scalar(std::uint32_t channel_type) {
    using enum Scalar;
    static const std::map<std::uint32_t, Scalar> scalars{
        {CL_SNORM_INT8, i8},   {CL_SIGNED_INT8, i8},     {CL_SNORM_INT16, i16},  {CL_SIGNED_INT16, i16},
        {CL_UNORM_INT16, u16}, {CL_UNSIGNED_INT16, u16}, {CL_SIGNED_INT32, i32}, {CL_UNSIGNED_INT32, u32},
        {CL_HALF_FLOAT, f16},  {CL_FLOAT, f32}};
    return scalars.contains(channel_type) ? scalars.at(channel_type) : u8;
}

/// One output as two runs left it.
struct OutputPair {
    const std::string& before;
    const std::string& one;
    const std::string& other;
    bool one_is_partial;
    bool other_is_partial;

    [[nodiscard]] bool differs_at(std::size_t byte) const {
        return one[byte] != other[byte] && !(one_is_partial && one[byte] == before[byte]) &&
               !(other_is_partial && other[byte] == before[byte]);
    }
};

/// Many integers look like a NaN, so in memory of another type only the NaNs that devices make count as one.
bool is_nan(Value value, bool is_declared) {
    const std::uint64_t fraction = value.bits & (value.type == Scalar::f32 ? 0x3fffff : 0x7ffffffffffff);
    return std::isnan(value.real()) && (is_declared || fraction == 0 || (fraction & (fraction + 1)) == 0);
}

Real largest_written(const OutputPair& pair, Scalar type) {
    const std::size_t size = size_of(type);
    const std::size_t total = pair.one.size() / size;
    Real largest = 0;
    for (std::size_t index = 0; index < total; index += total / most_sampled + 1) {
        if (pair.one.compare(index * size, size, pair.before, index * size, size) != 0) {
            const Real value = std::abs(Value::read(type, pair.one, index * size).real());
            largest = std::isfinite(value) ? std::max(largest, value) : largest;
        }
    }
    return largest;
}

Mismatch compare_as(const OutputPair& pair, const Elements& elements, bool is_declared) {
    const Scalar type = elements.type;
    const std::size_t size = size_of(type);
    Mismatch mismatch{.total = pair.one.size() / size};
    Real scale = largest_written(pair, type);
    Real widest = 0;
    // Beside its own size, a value's error depends on that of the terms which cancelled in it.
    const Real of_own_size = type == Scalar::f16 ? 4e-3L : 1e-4L;
    const Real least = std::max(scale * of_own_size / 50, is_real(type) ? smallest_normal(type) : 1.0L);
    mismatch.is_slight = true;
    for (std::size_t byte = 0; byte < mismatch.total * size; ++byte) {
        const std::size_t index = byte / size;
        if (!pair.differs_at(byte) || (elements.in_threes && index % 4 == 3)) {
            continue;
        }
        byte = (index + 1) * size - 1;
        const Value one = Value::read(type, pair.one, index * size);
        const Value other = Value::read(type, pair.other, index * size);
        if (is_real(type) && (one.real() == other.real() || (is_nan(one, is_declared) && is_nan(other, is_declared)))) {
            continue;
        }
        mismatch.index = mismatch.count++ == 0 ? index : mismatch.index;
        const Real gap = std::abs(one.real() - other.real());
        mismatch.is_slight =
            mismatch.is_slight && std::isfinite(gap) && gap <= std::max(least, of_own_size * std::abs(one.real()));
        widest = std::isfinite(gap) ? std::max(widest, gap) : INFINITY;
        scale = std::isfinite(gap) ? std::max({scale, std::abs(one.real()), std::abs(other.real())}) : scale;
    }
    mismatch.largest = scale > 0 && std::isfinite(widest) ? static_cast<double>(widest / scale) : 1;
    return mismatch;
}

Mismatch compare_output(const OutputPair& pair, const Elements& elements) {
    Mismatch mismatch = compare_as(pair, elements, true);
    // Kernels also keep floating-point values in structs, and behind pointers to bytes.
    for (const Scalar real : {Scalar::f32, Scalar::f64}) {
        if (!mismatch.is_slight && (!elements.is_known || size_of(elements.type) == 1) &&
            pair.one.size() % size_of(real) == 0) {
            if (const Mismatch as_real = compare_as(pair, {real}, false); as_real.is_slight) {
                mismatch.is_slight = true;
                mismatch.largest = as_real.largest;
            }
        }
    }
    return mismatch;
}

} // namespace

Elements elements_of(const Launch& launch, const Parameters& parameters, std::size_t argument) {
    static const Pattern pointer(R"(([a-z]+)(\d*) *\*)");
    const LaunchArgument& given = launch.arguments[argument];
    if (given.kind == ArgumentKind::image) {
        return {channel_scalar(given.image.channel_type)};
    }
    const Strings parts = pointer.match(argument < parameters.size() ? parameters[argument].type : "");
    for (std::uint8_t number = 0; number <= static_cast<std::uint8_t>(Scalar::f64) && !parts.empty(); ++number) {
        const auto type = static_cast<Scalar>(number);
        if (compiler::type_name(type) == parts[1] && given.bytes.size() % size_of(type) == 0) {
            return {type, parts[2] == "3"};
        }
    }
    return {given.bytes.size() % 4 == 0 ? Scalar::u32 : Scalar::u8, false, false};
}

std::string argument_phrase(const Parameters& parameters, std::size_t argument) {
    const bool is_named = argument < parameters.size() && !parameters[argument].name.empty();
    return fmt::format("argument {}{}", argument,
                       is_named ? fmt::format(", `{} {}`", parameters[argument].type, parameters[argument].name) : "");
}

std::optional<Mismatch> mismatch_between(const Launch& launch, const Parameters& parameters, const Answer& one,
                                         const Answer& other) {
    std::optional<Mismatch> worst;
    std::size_t output = 0;
    for (std::size_t argument = 0; argument < launch.arguments.size(); ++argument) {
        if (!launch.arguments[argument].read_back) {
            continue;
        }
        const OutputPair pair{launch.arguments[argument].bytes, one.outcome.outputs.at(output),
                              other.outcome.outputs.at(output), one.is_partial, other.is_partial};
        if (Mismatch found =
                pair.one == pair.other ? Mismatch() : compare_output(pair, elements_of(launch, parameters, argument));
            found.count > 0 && (!worst || (worst->is_slight && !found.is_slight))) {
            found.argument = argument;
            found.output = output;
            worst = found;
        }
        ++output;
    }
    return worst;
}

std::string value_text(const Launch& launch, const Parameters& parameters, const Mismatch& mismatch,
                       const Answer& answer) {
    const Scalar type = elements_of(launch, parameters, mismatch.argument).type;
    return Value::read(type, answer.outcome.outputs.at(mismatch.output), mismatch.index * size_of(type)).text();
}

} // namespace cldoctor::verify
