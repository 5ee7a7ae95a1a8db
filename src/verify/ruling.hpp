#pragma once

#include "model/verification.hpp"
#include "verify/inspection.hpp"

namespace cldoctor::verify {

/// What there is to replay on.
struct Bench {
    Replayer& replayer;
    std::vector<const Implementation*> implementations; ///< The first device of each driver.
    bool risky = false;

    [[nodiscard]] const Implementation* oclgrind(int bits) const;
    /// Other drivers of the same word size, without Oclgrind. Those that are safe come first.
    [[nodiscard]] std::vector<const Implementation*> others_than(const Implementation& own) const;
};

/// A launch or a build to be judged.
struct Case {
    Launch launch;
    const Implementation* own = nullptr;
    std::optional<Answer> in_program;
    std::vector<Answer> saved; ///< From a bundle.
    Parameters parameters;
    bool has_one_result = false; ///< As in SavedLaunch.
    bool is_from_bundle = false;
};

struct Ruling {
    KernelOutcome outcome = KernelOutcome::not_checked;
    Symptom symptom = Symptom::wrong_result;
    bool is_of_build = false;
    bool is_grave = true;    ///< Otherwise the device in question is probably right.
    std::string observation; ///< What went wrong, to follow "the kernel".
    std::string reason;      ///< Why the outcome is what it is, in sentences.
    std::string advice;
    Strings remarks;
    std::vector<std::pair<std::string, std::string>> table; ///< Who gave what.
    std::vector<trace::KernelFault> faults;
    std::optional<KernelCure> cure;
    std::size_t cures_tried = 0;
    std::string log;
    std::optional<Incident> incident;
    std::string how; ///< What it was replayed on.
    bool had_witness = false;
    bool may_fault = false; ///< Running it again could reset a GPU.
    std::vector<SkippedCheck> skipped;

    // What the verdict rests on. It may be a smaller or a stricter launch than the program's.
    Launch launch;
    Parameters parameters;
    std::vector<Answer> answers; ///< Those that count, but for the device's own. A right one comes first.
    bool has_one_result = false;

    [[nodiscard]] bool is_faulty() const { return outcome >= KernelOutcome::undetermined; }
};

Ruling judge(const Bench& bench, const Case& given);

/// For a launch with no kernel.
Ruling judge_build(const Bench& bench, const Case& given);

/// For a source that builds here and that others refuse: a ruling against it, if it is shown to be invalid.
std::optional<Ruling> judge_portability(const Bench& bench, const Case& given, const Answer& refusal);

/// Tries the compiler's options and switches until `works` accepts an answer.
void find_cure(const Bench& bench, const Implementation& own, const std::function<bool(const Answer&)>& works,
               Ruling& ruling);

} // namespace cldoctor::verify
