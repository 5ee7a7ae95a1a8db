#pragma once

#include "front/judging/evidence.hpp"
#include "front/judging/inspection.hpp"
#include "front/judging/twin_inspection.hpp"

namespace cldoctor::verify {

/// What there is to replay on.
struct ReplayDevices {
    Runner& runner;
    Models& models;
    std::vector<const Implementation*> implementations; ///< The first device of each driver.
    bool risky = false;

    [[nodiscard]] const Implementation* oclgrind(int bits) const;
    /// Other drivers of the same word size, without Oclgrind. Those that are safe come first.
    [[nodiscard]] std::vector<const Implementation*> others_than(const Implementation& own) const;
    /// Those of them that are another maker's.
    [[nodiscard]] std::vector<const Implementation*> witnesses_for(const Implementation& own) const;
    /// What to install for another opinion. It names nothing that is here already.
    [[nodiscard]] std::string witness_advice() const;
};

/// A launch or a build to be judged, with the answers that came with it.
struct GivenLaunch {
    Launch launch;
    const Implementation* own = nullptr;
    std::optional<Answer> in_program;
    std::vector<Answer> saved; ///< From a bundle.
    Parameters parameters;
    bool has_one_result = false; ///< As in SavedLaunch.
    bool is_from_bundle = false;
    bool may_fault = false;
    std::optional<trace::Checks> twin_ran; ///< If it did in the program: the checks that did not cover all of it.
    /// The errors that the program's twin has found in the kernel, up to this launch. Those of this one come first.
    std::vector<trace::DeviceFault> twin_faults;
    bool has_own_twin_fault = false;
    bool differs_from_twin = false; ///< By more than rounding.
};

/// A verdict, with the words for it and what it rests on.
struct Conclusion : Verdict {
    Symptom symptom = Symptom::wrong_result;
    bool is_of_build = false;
    std::string observation; ///< What went wrong, to follow "the kernel".
    std::string reason;      ///< Why the outcome is what it is, in sentences.
    std::string advice;
    Strings remarks;
    std::vector<std::pair<std::string, std::string>> table; ///< Who gave what.
    std::vector<trace::KernelFault> faults;
    std::vector<trace::DeviceFault> twin_faults; ///< Of a replay.
    std::string twin_refuted_by;                 ///< Where the same twin finds nothing of what it found in the program.
    std::vector<double> fractions;               ///< As for parts_of().
    std::optional<KernelCure> cure;
    std::size_t cures_tried = 0;
    std::uint64_t stack_size = 0; ///< In bytes, if a larger stack cures it.
    std::string log;
    std::optional<Incident> incident;
    std::string how; ///< What it was replayed on.
    bool had_witness = false;
    bool had_whole_witness = false; ///< One ran every work-group.
    std::vector<SkippedCheck> skipped;
    bool lost_faults = false; ///< Oclgrind found too many to report all.
    bool may_fault = false;   ///< Running it again could reset a GPU.

    // It may be a smaller or a stricter launch than the program's.
    Launch launch;
    Parameters parameters;
    Comparison comparison;
    std::vector<Answer> answers; ///< Those that count, but for the device's own. A right one comes first.
    bool has_one_result = false;
    std::optional<compiler::KernelTest> probe; ///< Of the built-in function that the driver gets wrong.

    [[nodiscard]] bool is_faulty() const { return outcome >= KernelOutcome::undetermined; }
};

Conclusion judge(const ReplayDevices& devices, const GivenLaunch& given);

/// For a launch with no kernel.
Conclusion judge_build(const ReplayDevices& devices, const GivenLaunch& given);

/// For a source that builds here and that others refuse: a conclusion against it, if it is shown to be invalid.
std::optional<Conclusion> judge_portability(const ReplayDevices& devices, const GivenLaunch& given,
                                            const Answer& refusal);

using AnswerTest = std::function<bool(const Answer&)>;

/// Tries the compiler's options and switches on a launch until one works. Returns its name among the candidates.
std::string find_cure(const ReplayDevices& devices, const Implementation& own, const Launch& launch,
                      const AnswerTest& works, Conclusion& conclusion);

/// The smallest of a few larger stacks with which a launch or a build works, in bytes. Otherwise 0.
std::uint64_t stack_that_cures(const ReplayDevices& devices, const Implementation& own, const Launch& launch,
                               const AnswerTest& works);

} // namespace cldoctor::verify
