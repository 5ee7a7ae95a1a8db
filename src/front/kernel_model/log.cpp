#include "front/kernel_model/log.hpp"

namespace cldoctor::kernel_model {
namespace {

/// The host judges each of them in long double.
constexpr std::size_t most_logged_lanes = 65536;
constexpr std::size_t fewest_slots = 128;

std::size_t words_for(const compiler::Number& number) { return number.width * (size_of(number.type) == 8 ? 2 : 1); }

std::size_t slot_size(const compiler::Signature& signature) {
    std::size_t words = 2 + words_for(signature.result);
    std::ranges::for_each(signature.parameters, [&](const compiler::Number& each) { words += words_for(each); });
    return words;
}

} // namespace

Log plan_log(const Model& model, const std::set<compiler::Signature>& functions) {
    Log log{.words = words_for_an_operation * (model.operations().size() + 1)};
    for (const compiler::Signature& signature : functions) {
        const std::size_t slots = std::max(fewest_slots, most_logged_lanes / functions.size() / signature.result.width);
        log.tables.push_back({signature, log.words, slots});
        log.words += 1 + slots * slot_size(signature);
    }
    return log;
}

void read_log(const Model& model, const std::string& bytes, Log& log) {
    const auto word = [&](std::size_t at) {
        return static_cast<std::uint32_t>(compiler::Value::read(Scalar::u32, bytes, 4 * at).bits);
    };
    for (std::size_t operation = 0; operation < model.operations().size(); ++operation) {
        const std::size_t at = words_for_an_operation * operation;
        for (const Hazard hazard : word(at) != 0 ? hazards_of(*model.operations()[operation]) : Hazards()) {
            if ((word(at) >> static_cast<int>(hazard) & 1) != 0) {
                log.met[operation].hazards.insert(hazard);
                log.met[operation].work_item = {word(at + 1), word(at + 2), word(at + 3)};
            }
        }
    }
    for (CallTable& table : log.tables) {
        table.is_complete = word(table.start) == 0;
        const std::size_t size = slot_size(table.signature);
        for (std::size_t slot = 0; slot < table.slots; ++slot) {
            std::size_t at = table.start + 1 + slot * size;
            if (word(at) == 0 || word(at + 1) >= model.operations().size()) {
                continue;
            }
            LoggedCall& call = table.calls.emplace_back(LoggedCall{word(at + 1)});
            at += 2;
            const auto next = [&](const compiler::Number& number) {
                compiler::Values lanes;
                for (; lanes.size() < number.width; at += words_for({number.type})) {
                    lanes.push_back(compiler::Value::read(number.type, bytes, 4 * at));
                }
                return lanes;
            };
            for (const compiler::Number& parameter : table.signature.parameters) {
                call.values.arguments.push_back(next(parameter));
            }
            call.values.result = next(table.signature.result);
        }
    }
}

std::vector<std::uint32_t> words_of(const compiler::Values& lanes) {
    std::vector<std::uint32_t> words;
    for (const compiler::Value& lane : lanes) {
        words.push_back(static_cast<std::uint32_t>(lane.bits));
        if (size_of(lane.type) == 8) {
            words.push_back(static_cast<std::uint32_t>(lane.bits >> 32));
        }
    }
    return words;
}

} // namespace cldoctor::kernel_model
