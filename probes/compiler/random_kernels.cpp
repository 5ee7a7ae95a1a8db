#include "front/launches/probe.hpp"
#include "front/launches/random/search.hpp"

namespace cldoctor::compiler {

// The search for wrong results starts once this test has passed.
COMPILER_PROBE(random_kernels_probe, Tier::full, "Random kernels without undefined behaviour give the host's answer",
               "The OpenCL C Programming Language", "kernels that use this construct") {
    return {simplest_random_test()};
}

} // namespace cldoctor::compiler
