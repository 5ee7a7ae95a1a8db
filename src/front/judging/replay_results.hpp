#pragma once

#include "front/judging/conclusion.hpp"
#include "front/judging/traits.hpp"
#include "front/judging/variants.hpp"

namespace cldoctor::verify {

/// One answer, held against the device's own.
struct ComparedAnswer {
    std::size_t number = 0; ///< Its place in the first round.
    Answer answer;
    std::optional<Mismatch> mismatch;
    bool differs = false; ///< By a mismatch, or because the device faulted.

    [[nodiscard]] bool is_reference() const { return answer.role >= Role::unoptimised && answer.is_sound(); }
    [[nodiscard]] bool is_against() const { return is_reference() && differs; }
    [[nodiscard]] bool is_far() const { return is_against() && !(mismatch && mismatch->is_slight); }
};

/// The answers to one variant of a launch.
struct Round {
    Variant variant;
    Answer own;
    std::vector<ComparedAnswer> others;
};

/// What the implementations here make of one launch, and the means to run variants of it.
class ReplayResults {
public:
    /// Reads the kernel, and runs nothing of it.
    ReplayResults(const ReplayDevices& its_devices, const GivenLaunch& its_launch);

    /// Runs a variant under Oclgrind's checks. Nothing if there is no Oclgrind or no source.
    [[nodiscard]] std::optional<Inspection> inspect(const Variant& variant) const;
    /// Runs a variant's twin on a witness. Failing that, and if `may_use_own`, on any device that it cannot harm.
    [[nodiscard]] std::optional<TwinInspection> inspect_twin(const Variant& variant, bool may_use_own) const;

    /// Runs the launch on the device in question, unoptimised there, and on the other drivers.
    void run_first_round();

    [[nodiscard]] Launch launch_of(const Variant& variant) const;
    /// Runs a launch where and how an earlier answer was run.
    [[nodiscard]] Answer run_like(const Answer& earlier, const Launch& launch) const;
    [[nodiscard]] Answer run_like(const Answer& earlier, const Variant& variant) const;

    [[nodiscard]] std::optional<Mismatch> mismatch(const Answer& one, const Answer& other) const {
        return comparison.between(given.launch, one, other);
    }
    [[nodiscard]] ComparedAnswer compare(const Answer& own_answer, std::size_t number, Answer answer) const;

    /// Whether other implementations may be compiling other code than the device.
    [[nodiscard]] bool depends_on_device() const;
    /// Whether Oclgrind had no time for the whole launch.
    [[nodiscard]] bool is_too_large_for_oclgrind() const { return inspection && inspection->was_too_large(); }

    const ReplayDevices& devices;
    const GivenLaunch& given;
    const Implementation& own;
    std::optional<kernel_model::Model> model;
    std::optional<kernel_model::NoModel> no_model;
    Traits traits;
    Parameters parameters;
    Comparison comparison;

    std::optional<Inspector> inspector;
    kernel_model::Rewrite oclgrind_repairs; ///< They keep Oclgrind's own defects out of its runs.
    std::optional<Inspection> inspection;   ///< Of the launch as it was given.
    std::optional<TwinInspection> twin;     ///< Likewise, if it was needed.
    Round first;
    bool may_fault = false;

private:
    Answer run(const Implementation& implementation, const Launch& launch, Role role);
    Answer taken_in(Answer answer, Role role);
    [[nodiscard]] Variant for_oclgrind(Variant variant) const;
    [[nodiscard]] Answer oclgrinds_answer() const;
};

} // namespace cldoctor::verify
