#pragma once

#include <deque>

#include "verify/ruling.hpp"
#include "verify/traits.hpp"

namespace cldoctor::verify {

using Answers = std::vector<const Answer*>;

/// What every implementation here makes of one launch.
class Testimony {
public:
    /// Runs Oclgrind.
    Testimony(const Bench& bench, const Case& given);

    /// Runs the launch on the device in question, unoptimised there, and on the other drivers.
    void gather();

    /// Has those abstain that get one of the kernel's functions wrong, or were given other code by the preprocessor.
    /// Returns the condition on the device that made one of them do so, if any.
    std::string challenge();
    /// The kernel's functions that the probes of the compiler show this device to get wrong.
    [[nodiscard]] Strings wrong_functions(const Implementation& implementation) const;

    [[nodiscard]] Answer run_own(const Launch& launch) const;
    [[nodiscard]] std::optional<Mismatch> mismatch(const Answer& one, const Answer& other) const;

    [[nodiscard]] const Answer& own() const { return answers.front(); }
    [[nodiscard]] const Answer* find(Role role) const;
    /// The answers that are held against the device's own, and count.
    [[nodiscard]] Answers voters() const;
    /// Those of them that differ from it.
    [[nodiscard]] Answers rivals() const;

    /// Fills in who gave what, and all that a bundle needs.
    void describe(Ruling& ruling, const std::optional<Mismatch>& place) const;

    std::optional<Inspector> inspector;
    std::optional<Inspection> inspection;
    Traits traits;
    Parameters parameters;
    std::deque<Answer> answers; ///< The device's own comes first.
    bool is_dangerous = false;  ///< It may fault.

private:
    Answer run(const Implementation& implementation, const Launch& launch, Role role);
    [[nodiscard]] std::string cell_for(const Answer& answer, const std::optional<Mismatch>& place) const;

    const Bench& bench_;
    const Case& case_;
    mutable std::map<std::pair<const Answer*, const Answer*>, std::optional<Mismatch>> compared_;
};

} // namespace cldoctor::verify
