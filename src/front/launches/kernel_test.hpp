#pragma once

#include <functional>

#include "front/launches/values.hpp"
#include "model/kernel_failure.hpp"
#include "protocol/launch.hpp"

namespace cldoctor::compiler {

/// What one element of the output may hold.
struct Expectation {
    std::uint32_t offset = 0; ///< In bytes.
    Scalar type = Scalar::u32;
    Allowed allowed;
};

/// Every byte of an output holds this before the launch.
constexpr char unwritten_byte = '\xa5';
constexpr std::uint32_t unwritten_word = 0xa5a5a5a5;

/// A launch with a known answer. Its first argument is the output.
struct KernelTest {
    std::string construct;
    Launch launch;
    std::vector<Expectation> expectations;

    // A test of many constructs has these. Each takes the index of an expectation.
    std::function<std::string(std::size_t)> construct_at;
    std::function<std::string(std::size_t)> place_at;
    std::function<std::vector<KernelTest>(std::size_t)> narrowed_to; ///< Tests of that construct alone, smallest first.
    std::function<std::vector<KernelTest>()> halves;

    /// Options that must work, or a failure says nothing about the driver. They are then its cure.
    std::optional<std::string> control_options;
    std::string control_advice;
};

/// `kernel void work(global int *out, global const int *in)` on this many work-items, where `out` has these words.
KernelTest test_of_words(std::string construct, std::string source, std::size_t items, std::size_t group,
                         const std::vector<std::uint32_t>& answer);

constexpr std::size_t input_words = 128;

/// What `in` holds in such a test.
constexpr std::uint32_t input_word(std::size_t index) { return static_cast<std::uint32_t>(index * 37 % 101 + 1); }

std::string bytes_of(const std::vector<std::uint32_t>& words);

/// How one run of a test went.
struct Verdict {
    std::optional<Symptom> symptom; ///< None if it passed or was not run.
    std::string not_run;            ///< The reason.
    LaunchOutcome outcome;
    std::optional<Incident> incident;
    std::vector<std::size_t> wrong; ///< Indexes of expectations.

    [[nodiscard]] bool passed() const { return !symptom && not_run.empty(); }
};

Verdict judge(const KernelTest& test, LaunchOutcome outcome);

/// One for each construct that went wrong, with the index of its first wrong value.
std::vector<std::pair<KernelFailure, std::size_t>> failures_in(const KernelTest& test, const Verdict& verdict);

} // namespace cldoctor::compiler
