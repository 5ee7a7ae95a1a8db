#pragma once

// The buffer in which a rewritten kernel notes its hazards and its calls. kernels/replay/log.cl writes it.

#include "front/kernel_model/hazards.hpp"

namespace cldoctor::kernel_model {

constexpr std::size_t words_for_an_operation = 4;

struct LoggedCall {
    std::size_t operation = 0;
    compiler::CallValues values;
};

/// The different calls of one function.
struct CallTable {
    compiler::Signature signature;
    std::size_t start = 0; ///< In words.
    std::size_t slots = 0;
    std::vector<LoggedCall> calls;
    bool is_complete = true; ///< Otherwise these are a sample.
};

struct MetHazards {
    Hazards hazards;
    std::array<std::uint32_t, 3> work_item{};
};

struct Log {
    std::vector<CallTable> tables;
    std::map<std::size_t, MetHazards> met; ///< By operation.
    std::size_t words = 0;
};

/// An empty log with room for these functions. The more there are, the smaller is each one's sample.
Log plan_log(const Model& model, const std::set<compiler::Signature>& functions);

/// Fills in a log from the bytes that the kernel left. A driver may have written anything there.
void read_log(const Model& model, const std::string& bytes, Log& log);

/// The words that stand for a value in a slot: one for each lane, or two if it has 64 bits.
std::vector<std::uint32_t> words_of(const compiler::Values& lanes);

} // namespace cldoctor::kernel_model
