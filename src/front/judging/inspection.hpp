#pragma once

// Running a launch under Oclgrind's checks.

#include "front/facts/oclgrind_log.hpp"
#include "front/judging/comparison.hpp"

namespace cldoctor::verify {

struct Inspection {
    Answer answer;
    std::vector<trace::KernelFault> faults;
    bool ran_vector_function = false; ///< A built-in function that works lane by lane.
    bool saw_races = true;
    bool saw_unset_memory = true;
    bool lost_faults = false; ///< Oclgrind stopped reporting, perhaps after harmless complaints only.

    [[nodiscard]] bool found_undefined() const {
        return std::ranges::any_of(faults, &trace::KernelFault::is_undefined);
    }
    /// It ran every work-group, and found nothing undefined.
    [[nodiscard]] bool clears() const {
        return answer.counts() && !answer.is_partial && saw_races && !lost_faults && !found_undefined();
    }
    /// A part of the launch might do better.
    [[nodiscard]] bool was_too_large() const {
        return answer.is_partial || lost_faults || answer.symptom == Symptom::hang;
    }
};

class Inspector {
public:
    /// `own` is the device in question, whose version of OpenCL C applies. A second opinion is one on a launch that its
    /// twin has checked.
    Inspector(Runner& runner, const Implementation& oclgrind, const Implementation& own, bool is_second_opinion = false)
        : runner_(runner), oclgrind_(oclgrind), own_(own), is_second_opinion_(is_second_opinion) {}

    /// Runs the first and the last work-group, and all of them if that would be quick. `given` is the launch before any
    /// rewriting, whose lines the faults are about.
    [[nodiscard]] Inspection inspect(const Launch& launch, const Launch& given) const;
    [[nodiscard]] Inspection inspect_whole(const Launch& launch) const { return check(launch, launch, false); }

    /// With no checks.
    [[nodiscard]] Answer run(const Launch& launch, const std::string& options, bool only_ends = false) const;

private:
    [[nodiscard]] Inspection attempt(const Launch& launch, const Launch& given, system::VariableChanges changes) const;
    void vary_unset_variables(const Launch& launch, system::VariableChanges changes, Inspection& inspection) const;
    [[nodiscard]] Inspection check(const Launch& launch, const Launch& given, bool only_ends) const;

    Runner& runner_;
    const Implementation& oclgrind_;
    const Implementation& own_;
    bool is_second_opinion_;
};

} // namespace cldoctor::verify
