#include "front/launches/random/edits.hpp"
#include "front/launches/random/vocabulary.hpp"
#include "support/catch.hpp"

namespace cldoctor::compiler::random {
namespace {

Statement assign(Expression place, Expression value) {
    return {Action::assign, 0, {std::move(place), std::move(value)}};
}

const Expression me{Term::local_id};
const Expression own_element{Term::place, local_array, {me}};
const Expression first_element{Term::place, local_array, {{Term::number, 0}}};
const Statement barrier{Action::barrier};

} // namespace

TEST_CASE("random kernels: every seed gives one with an answer, and together they use every construct") {
    std::string all;
    for (std::uint32_t seed = 0; seed < 400; ++seed) {
        const Kernel kernel = generate_kernel(seed, {});
        CAPTURE(seed);
        REQUIRE(answer_of(kernel).has_value());
        REQUIRE(source_of(kernel) == source_of(generate_kernel(seed, {})));
        all += source_of(kernel);
        const std::string for_small_devices = source_of(generate_kernel(seed, {false, false}));
        REQUIRE_FALSE((contains(for_small_devices, "long") || contains(for_small_devices, "popcount")));
    }
    for (const std::string& text :
         split("barrier(|atomic_add(|goto |switch (|continue;|break;| return;|do {|while (++|struct "
               "|union |constant |local uint *tile|uint *p|s = r;|uint4|rotate(|ulong|float",
               "|")) {
        CAPTURE(text);
        CHECK(contains(all, text));
    }
}

TEST_CASE("random kernels: one with undefined behaviour has no answer") {
    const auto has_answer = [](Block body, Expression result) {
        return answer_of({{{std::move(body), std::move(result)}}}).has_value();
    };
    CHECK(has_answer({assign(own_element, me), barrier}, first_element));
    CHECK_FALSE(has_answer({assign(own_element, me)}, first_element));
    CHECK_FALSE(has_answer({barrier}, own_element));
    CHECK_FALSE(has_answer({assign(first_element, me)}, me));
    CHECK(has_answer({{Action::branch, 0, {{Term::group_id}}, {{barrier}}}}, me));
    CHECK_FALSE(has_answer({{Action::branch, 0, {me}, {{barrier}}}}, me));
    CHECK_FALSE(has_answer({{Action::break_loop}}, me));
    CHECK_FALSE(has_answer({}, {Term::counter}));
}

TEST_CASE("random kernels: shrinking keeps the failure, offers only sound kernels, and ends with a few lines") {
    const std::string needed = GENERATE("goto", "atomic_add", "rotate", "switch");
    int shrunk = 0;
    for (std::uint32_t seed = 0; shrunk < 3; ++seed) {
        const Kernel kernel = generate_kernel(seed, {});
        if (!contains(source_of(kernel), needed)) {
            continue;
        }
        ++shrunk;
        bool all_sound = true;
        const std::string source =
            source_of(shrink(kernel, 8, in_seconds(3600), [&](const std::vector<Kernel>& candidates) {
                std::vector<bool> fails;
                for (const Kernel& candidate : candidates) {
                    all_sound = all_sound && answer_of(candidate);
                    fails.push_back(contains(source_of(candidate), needed));
                }
                return fails;
            }));
        CAPTURE(seed, source);
        CHECK(all_sound);
        CHECK(contains(source, needed));
        CHECK(split(source, "\n").size() <= 14);
    }
}

} // namespace cldoctor::compiler::random
