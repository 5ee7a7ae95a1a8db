#pragma once

// Whose fault it is that a launch goes wrong. docs/verify.md states the rules.

#include "verify/testimony.hpp"

namespace cldoctor::verify {

/// What has been done to the program's launch so far.
struct Narrowing {
    bool is_strict = false;
    bool is_cut = false;
};

class Hearing {
public:
    Hearing(const Bench& bench, const Case& given, Narrowing narrowing)
        : bench_(bench), case_(given), launch_(given.launch), narrowing_(narrowing), seen_(bench, given) {}

    Ruling rule();

private:
    using enum KernelOutcome;

    // In judging.cpp.
    [[nodiscard]] Ruling conclude(Ruling ruling) const;
    [[nodiscard]] Ruling unsettled(std::string reason, std::string advice = "", bool is_grave = true) const;
    void note_failure(Ruling& ruling) const;
    void point_at(const Answer& rival);
    [[nodiscard]] Ruling hear(Launch launch, Narrowing narrowing) const;
    [[nodiscard]] bool needs_cutting() const;
    /// Judges the smallest part of the launch that `shows` the trouble, which Oclgrind may have time for.
    [[nodiscard]] std::optional<Ruling> rule_on_part(const std::function<bool(const Launch&)>& shows) const;
    [[nodiscard]] Ruling rule_on_agreement() const;
    Ruling rule_on_unrepeated(const Answer& program);
    Ruling rule_on_difference();
    Ruling rule_on_failure();

    // In own_faults.cpp.
    [[nodiscard]] std::optional<trace::KernelFault> overrun_on_two_drivers() const;
    /// Runs the launch with other bytes in the memory that nothing has written.
    [[nodiscard]] std::optional<trace::KernelFault> dependence_on_unwritten_memory() const;

    // In lawful.cpp.
    [[nodiscard]] Ruling lawful(const std::string& cause) const;
    /// Why the difference is allowed, if a replay or the kernel's functions show that it is.
    [[nodiscard]] std::string lawful_cause(const Answers& rivals) const;
    [[nodiscard]] bool differs_only_in_padding() const;
    [[nodiscard]] bool depends_on_order(const Answer& rival) const;
    [[nodiscard]] bool differ_widely(const Answer& one, const Answer& other) const;
    /// Whether two other runs agree with each other against the device.
    [[nodiscard]] bool is_outvoted() const;
    [[nodiscard]] Answers wide_rivals() const;
    [[nodiscard]] std::optional<Ruling> rule_strictly() const;

    // In conviction.cpp.
    /// What keeps the specification from allowing only one result.
    [[nodiscard]] std::string remaining_doubt() const;
    /// Signed overflow and aliasing show only in what an optimiser makes of them.
    [[nodiscard]] std::string doubt_from_optimising(const Answer& unoptimised) const;
    Ruling rule_on_driver(const Answers& rivals);
    [[nodiscard]] std::string own_wrong_functions() const;
    [[nodiscard]] bool matches(const Answer& answer, const Answer& right) const;
    void look_for_way_out(const Answer& right, Ruling& ruling) const;
    Ruling convict(const Answer& right);

    const Bench& bench_;
    const Case& case_;
    const Launch& launch_;
    Narrowing narrowing_;
    Testimony seen_;
    const Answer* failure_ = nullptr; ///< The run that crashed, if that is what is wrong.
    const Answer* rival_ = nullptr;
    std::optional<Mismatch> place_;
};

} // namespace cldoctor::verify
