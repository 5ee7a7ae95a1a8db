#pragma once

// Declaring probes of the compiler. Unlike other probes they run in the front, which makes tests and judges them:
//
//     COMPILER_PROBE("compiler.goto", Tier::full, "goto leaves nested loops", "Section", "kernels that use goto") {
//         return {test_of_words(...)};
//     }

#include <boost/preprocessor/cat.hpp>

#include "front/launches/device_claims.hpp"
#include "front/launches/kernel_test.hpp"
#include "model/result.hpp"

namespace cldoctor::compiler {

using Tests = std::vector<KernelTest>;

/// The probe that `cldoctor stress --kernels` runs.
constexpr const char* random_kernels_probe = "compiler.random-kernels";
/// The one probe whose failure is an error.
constexpr const char* arithmetic_probe = "compiler.arithmetic";

struct CompilerProbe {
    ProbeInfo info;
    Tests (*make)(const DeviceClaims& claims);
};

/// Ends the making of a probe's tests.
struct Unsupported {
    std::string feature;
};

/// Makes the probe unsupported unless the device claims the feature.
void need(bool claimed, const std::string& feature);

bool add_compiler_probe(const char* id, Tier tier, const char* claim, const char* rule, const char* affects,
                        Tests (*make)(const DeviceClaims&));

/// By tier, then by id.
const std::vector<CompilerProbe>& compiler_probes();

/// Null for a probe that runs in a worker.
const CompilerProbe* find_compiler_probe(const std::string& id);

} // namespace cldoctor::compiler

#define CLDOCTOR_COMPILER_PROBE(body, ...)                                                                             \
    static Tests body(const DeviceClaims& claims);                                                                     \
    static const bool BOOST_PP_CAT(body, _added) = add_compiler_probe(__VA_ARGS__, body);                              \
    static Tests body([[maybe_unused]] const DeviceClaims& claims)

#define COMPILER_PROBE(...) CLDOCTOR_COMPILER_PROBE(BOOST_PP_CAT(compiler_probe_, __COUNTER__), __VA_ARGS__)
