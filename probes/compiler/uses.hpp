#pragma once

// Tables of built-in functions and operators. A use is one of them at one signature, and many share a kernel.

#include <numbers>
#include <span>

#include "front/launches/call.hpp"
#include "front/launches/probe.hpp"

namespace cldoctor::compiler {

constexpr Real pi = std::numbers::pi_v<Real>;

/// A function of up to three reals, for a row of a table.
#define OF_REALS(result) [](Real x, [[maybe_unused]] Real y, [[maybe_unused]] Real z) -> Real { return result; }

using LaneReference = std::function<Allowed(const Values&)>;

struct Operand {
    Scalar type = Scalar::u32;
    std::size_t width = 1;
    bool is_array = false; ///< The kernel gets a pointer to this many scalars, aligned as a vector of 16.
};

struct Use {
    std::string name;
    /// An expression of the parameters x, y and z. If the result is an array, statements that write through `result`.
    std::string code;
    std::vector<Operand> parameters;
    Operand result;
    /// What each element of the result may be, given each parameter's elements.
    std::function<std::vector<Allowed>(const std::vector<Values>&)> reference;
    /// Moves one lane's arguments into the function's domain.
    std::function<void(Values&)> tame;
    std::string declarations;
    LaneReference lane; ///< Only if it is lanewise.
};

using Uses = std::vector<Use>;

/// A use in which each lane of the result depends on that lane of the arguments. A scalar stands for all lanes.
Use lanewise(std::string name, std::string code, std::vector<Operand> parameters, Operand result,
             LaneReference reference, std::function<void(Values&)> tame = {});

/// "name(x, y)".
std::string call_of(const std::string& name, std::size_t arity);

/// Declares `part` or `count`, if the code takes a second result there.
std::string further_results(std::string_view code, Scalar type, std::size_t width);

/// A width that changes with `turn`, so that a table covers all of them without trying each function at each.
std::size_t vector_width(std::size_t turn);

/// The types that the device has and that the host can judge.
std::vector<Scalar> integer_types(const DeviceClaims& claims);
std::vector<Scalar> real_types(const DeviceClaims& claims);
std::vector<Scalar> all_types(const DeviceClaims& claims);

/// Within `tolerance` of the exact result, or flushed to zero if the device may do that.
Allowed within(const DeviceClaims& claims, Scalar type, Real exact, Real tolerance);
/// With 0 ulps, the sign of a zero counts too.
Allowed within_ulps(const DeviceClaims& claims, Scalar type, Real exact, double ulps);

/// Makes each floating-point argument finite, and between 1/64 and 64 in size.
void moderate(Values& arguments);

/// For each work-item, the elements of each parameter: edge values first, then random ones from a fixed seed.
std::vector<std::vector<Values>> inputs_for(const DeviceClaims& claims, const Use& use, std::size_t items);

/// As few kernels as hold them, with at most `per_kernel` in each. Vectors compile slowly, and count three times.
Tests tests_of(const DeviceClaims& claims, Uses uses, std::size_t per_kernel);

/// One work-item for each of these inputs.
KernelTest test_of_use(Use use, std::vector<std::vector<Values>> inputs);

// The tables that more than one probe draws on.
Uses integer_uses(const DeviceClaims& claims);
Uses conversion_uses(const DeviceClaims& claims);
Uses relational_uses(const DeviceClaims& claims);
Uses common_uses(const DeviceClaims& claims);
Uses geometric_uses(const DeviceClaims& claims);
Uses maths_uses(const DeviceClaims& claims);

} // namespace cldoctor::compiler
