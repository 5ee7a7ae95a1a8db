#include "front/launches/kernel_test.hpp"

#include <CL/cl.h>
#include <fmt/core.h>

#include "opencl/errors.hpp"

namespace cldoctor::compiler {
namespace {

constexpr std::size_t longest_build_log = 4096;

} // namespace

std::string bytes_of(const std::vector<std::uint32_t>& words) {
    std::string bytes(4 * words.size(), '\0');
    for (std::size_t index = 0; index < words.size(); ++index) {
        Value{Scalar::u32, words[index]}.write(bytes, 4 * index);
    }
    return bytes;
}

KernelTest test_of_words(std::string construct, std::string source, std::size_t items, std::size_t group,
                         const std::vector<std::uint32_t>& answer) {
    std::vector<std::uint32_t> input(input_words);
    for (std::size_t index = 0; index < input.size(); ++index) {
        input[index] = input_word(index);
    }
    KernelTest test{
        .construct = std::move(construct),
        .launch = {.source = std::move(source),
                   .global_size = {items},
                   .local_size = {group},
                   .arguments = {{.bytes = std::string(4 * answer.size(), unwritten_byte), .read_back = true},
                                 {.bytes = bytes_of(input)}}}};
    for (std::uint32_t index = 0; index < answer.size(); ++index) {
        test.expectations.push_back({4 * index, Scalar::u32, exactly({Scalar::u32, answer[index]})});
    }
    return test;
}

Verdict judge(const KernelTest& test, LaunchOutcome outcome) {
    Verdict verdict{.not_run = outcome.obstacle};
    if (is_lack_of_resources(outcome.status) || outcome.status == CL_IMAGE_FORMAT_NOT_SUPPORTED) {
        verdict.not_run = fmt::format("{} returned {}", outcome.failed_call, error_name(outcome.status));
    } else if (outcome.status != CL_SUCCESS && verdict.not_run.empty()) {
        verdict.symptom = Symptom::refusal;
    } else if (verdict.not_run.empty()) {
        for (std::size_t index = 0; index < test.expectations.size(); ++index) {
            const auto& [offset, type, allowed] = test.expectations[index];
            if (!allowed.holds(Value::read(type, outcome.outputs.at(0), offset))) {
                verdict.symptom = Symptom::wrong_result;
                verdict.wrong.push_back(index);
            }
        }
    }
    verdict.outcome = std::move(outcome);
    return verdict;
}

std::vector<std::pair<KernelFailure, std::size_t>> failures_in(const KernelTest& test, const Verdict& verdict) {
    if (!verdict.symptom) {
        return {};
    }
    KernelFailure failure{.symptom = *verdict.symptom,
                          .construct = test.construct,
                          .call = verdict.incident ? verdict.incident->call.value_or("") : verdict.outcome.failed_call,
                          .source = test.launch.source,
                          .options = test.launch.options,
                          .log = verdict.outcome.log.substr(0, longest_build_log),
                          .incident = verdict.incident};
    if (failure.symptom == Symptom::refusal) {
        failure.expected = "CL_SUCCESS";
        failure.actual = error_name(verdict.outcome.status);
    }
    if (failure.symptom != Symptom::wrong_result) {
        return {{failure, 0}};
    }
    const auto construct_at = [&](std::size_t index) {
        return test.construct_at ? test.construct_at(index) : test.construct;
    };
    std::vector<std::pair<KernelFailure, std::size_t>> failures;
    std::map<std::string, std::size_t> positions;
    for (const std::size_t index : verdict.wrong) {
        const auto [position, is_new] = positions.try_emplace(construct_at(index), failures.size());
        if (is_new) {
            const auto& [offset, type, allowed] = test.expectations[index];
            failure.construct = position->first;
            failure.place = test.place_at ? test.place_at(index) : fmt::format("out[{}]", offset / size_of(type));
            failure.expected = allowed.text(type);
            failure.actual = Value::read(type, verdict.outcome.outputs.at(0), offset).text();
            failures.emplace_back(failure, index);
        }
        ++failures[position->second].first.wrong_values;
    }
    for (std::size_t index = 0; index < test.expectations.size(); ++index) {
        if (const auto position = positions.find(construct_at(index)); position != positions.end()) {
            ++failures[position->second].first.checked_values;
        }
    }
    return failures;
}

} // namespace cldoctor::compiler
