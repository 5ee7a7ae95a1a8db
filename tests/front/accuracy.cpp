// What counts as a right answer: a device is allowed all that the specification allows, and no more.

#include <bit>
#include <cmath>
#include <random>

#include "../../probes/compiler/uses.hpp"
#include "support/catch.hpp"

namespace cldoctor::compiler {
namespace {

Value single(float number) { return {Scalar::f32, std::bit_cast<std::uint32_t>(number)}; }

} // namespace

TEST_CASE("accuracy: rounding agrees with the processor's, and every half keeps its bits") {
    std::mt19937_64 engine(1); // NOLINT(cert-msc51-cpp): a failure must repeat
    for (int turn = 0; turn < 20000; ++turn) {
        const double number = std::ldexp(static_cast<double>(engine() >> 11), static_cast<int>(engine() % 300) - 220);
        REQUIRE(Value::of(Scalar::f32, number).bits == single(static_cast<float>(number)).bits);
        const Value below = Value::of(Scalar::f32, -number, Rounding::down);
        const Value above = Value::of(Scalar::f32, -number, Rounding::up);
        REQUIRE((below.real() <= -number && -number <= above.real() && above.rank() - below.rank() <= 1));
    }
    for (std::uint64_t bits = 0; bits <= 0xffff; ++bits) {
        const Value half{Scalar::f16, bits};
        REQUIRE(Value::of(Scalar::f16, half.real()).rank() == half.rank());
    }
    CHECK(Value::of(Scalar::f16, 1).bits == 0x3c00);
    CHECK(Value::of(Scalar::f16, 65520).bits == 0x7c00);
    CHECK(Value::of(Scalar::i8, -300).text() == "-128");
    CHECK(Value::of(Scalar::u64, std::nanl("")).bits == 0);
}

TEST_CASE("accuracy: the bounds follow what the device claims") {
    const DeviceClaims strict{.denormals = true};
    const Allowed near = within_ulps(strict, Scalar::f32, 1.5L, 2);
    CHECK(near.holds(single(1.5F + 0x1p-22F)));
    CHECK_FALSE(near.holds(single(1.5F + 0x1.8p-22F)));
    CHECK_FALSE(near.holds(single(NAN)));

    CHECK_FALSE(within_ulps(strict, Scalar::f32, 0x1p-130L, 2).holds(single(0)));
    CHECK(within_ulps({}, Scalar::f32, 0x1p-130L, 2).holds(single(-0.0F)));

    const Real largest = highest(Scalar::f32);
    CHECK(within_ulps(strict, Scalar::f32, largest, 2).holds(single(INFINITY)));
    CHECK_FALSE(within_ulps(strict, Scalar::f32, largest, 0.5).holds(single(INFINITY)));
    CHECK_FALSE(within_ulps(strict, Scalar::f32, 4 * largest, 2).holds(Value::of(Scalar::f32, largest)));
    CHECK(
        within_ulps({.rounds_to_nearest = false}, Scalar::f32, 4 * largest, 2).holds(Value::of(Scalar::f32, largest)));
    CHECK(within_ulps({.infinities = false}, Scalar::f32, 4 * largest, 2).holds(single(1)));
    CHECK(within_ulps(strict, Scalar::f32, std::nanl(""), 2).holds(single(-NAN)));
    CHECK_FALSE(within_ulps(strict, Scalar::f32, -0.0L, 0).holds(single(0)));
}

TEST_CASE("accuracy: an embedded device is asked for no type that it lacks") {
    const DeviceClaims least{.embedded = true, .longs = false, .infinities = false, .rounds_to_nearest = false};
    std::size_t kernels = 0;
    for (const CompilerProbe& probe : compiler_probes()) {
        try {
            for (const KernelTest& test : probe.make(least)) {
                CAPTURE(probe.info.id);
                CHECK_FALSE((contains(test.launch.source, "long") || contains(test.launch.source, "double")));
                ++kernels;
            }
        } catch (const Unsupported& unsupported) {
            CHECK_FALSE(unsupported.feature.empty());
        }
    }
    CHECK(kernels > 50);
}

} // namespace cldoctor::compiler
