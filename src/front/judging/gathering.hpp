#pragma once

// The experiments that give the evidence about a launch. decision.cpp says what follows from it.

#include "front/judging/function_audit.hpp"

namespace cldoctor::verify {

/// The evidence, and the particulars that a report quotes.
struct GatheredEvidence {
    LaunchEvidence evidence;
    std::vector<trace::KernelFault> faults;
    FunctionAudit own_functions;
    std::optional<WrongFunction> wrong_function;
    std::optional<ComparedAnswer>
        with_right_function; ///< The device's own run, with that function's results made right.
    Strings failed_probes;

    std::vector<Freedom> taken_away;
    std::vector<Freedom> causes; ///< Those of them that changed some result.
    std::set<Freedom> untested;
    std::optional<Round> last;       ///< With them taken away, if any were.
    std::set<std::size_t> agreeing;  ///< The references that have agreed with the device in some round.
    std::optional<Mismatch> padding; ///< If nothing else differs.
    bool tamed_undefined = false;
    bool is_last_too_large = false; ///< For Oclgrind.
    std::uint64_t stack_size = 0;
    std::string cleared_by;      ///< What ruled out undefined behaviour.
    std::string twin_refuted_by; ///< As in Conclusion.
    std::size_t repeats = 0;     ///< Identical replays, and those that gave another result than most.
    std::size_t deviating_repeats = 0;
};

class EvidenceGatherer {
public:
    explicit EvidenceGatherer(ReplayResults& results)
        : results_(results), first_(results.first), evidence_(found_.evidence) {}

    GatheredEvidence gather();

private:
    [[nodiscard]] Round& latest() { return found_.last ? *found_.last : first_; }

    // In gathering.cpp.
    void gather_on_fault();
    void gather_on_result();
    bool reaches_result(const WrongFunction& wrong);
    bool check_own_functions();
    void check_repetition();
    void check_stability();
    void count_references();

    // In own_faults.cpp. Each returns whether that settles it.
    bool confirm_twins_faults();
    bool inspect();
    /// Has Oclgrind abstain if it cannot be kept from getting one of the kernel's functions wrong.
    void repair_oclgrind();
    [[nodiscard]] bool could_be_oclgrinds_defect() const;
    bool find_overrun_on_two_drivers();
    bool find_dependence_on_unwritten_memory();

    // In freedoms.cpp.
    void explain_difference();
    /// Has a reference abstain if it is shown to be unfit for this kernel.
    void challenge(ComparedAnswer& reference);
    void choose_references();
    void take_freedoms_away();
    /// Returns whether the variant could be run, and is now the latest round.
    bool try_variant(const Variant& variant, std::optional<Freedom> freedom);
    /// Whether stand-ins made a difference go only by changing the compiler's input.
    bool is_hidden_by_rewriting(const Round& next);
    [[nodiscard]] std::optional<Comparison> without_order(const Round& round);
    void check_excuses();
    [[nodiscard]] bool still_differs();

    // In doubts.cpp.
    void tame_hazards();
    [[nodiscard]] std::map<std::size_t, kernel_model::MetHazards> meet_hazards();
    void note_standing_doubts();
    void rule_out_doubts();
    [[nodiscard]] bool may_alias();
    [[nodiscard]] bool may_use_unset_variables();
    void rule_out_undefined_behaviour();

    ReplayResults& results_;
    Round& first_;
    GatheredEvidence found_;
    LaunchEvidence& evidence_;
    std::set<std::size_t> tested_; ///< The references that each variant is run on.
    std::set<std::size_t> challenged_;
};

} // namespace cldoctor::verify
