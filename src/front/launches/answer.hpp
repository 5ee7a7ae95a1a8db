#pragma once

#include "front/knowledge/known_drivers.hpp"
#include "front/launches/device_claims.hpp"
#include "protocol/launch.hpp"
#include "system/process.hpp"

namespace cldoctor {

/// A device that launches can run on.
struct Implementation {
    Implementation(const Driver& its_driver, const Device& its_device);

    /// "pocl/0 (3.1)".
    [[nodiscard]] std::string title() const;
    [[nodiscard]] bool is_oclgrind() const { return family == oclgrind_family; }
    /// A kernel that faults takes only a process down with it.
    [[nodiscard]] bool is_safe() const { return device->type == "cpu" || is_oclgrind(); }

    const Driver* driver;
    const Device* device;
    std::string family; ///< Versions of one driver share this, and so do drivers with one compiler.
    compiler::DeviceClaims claims;
    system::VariableChanges variables;
};

/// Whose an answer is. Those from `unoptimised` on are compared with the device in question.
enum class Role { own, program, other_version, unoptimised, oclgrind, witness };

/// What one run of a launch gave.
struct Answer {
    Role role = Role::own;
    std::string by;
    std::string family;
    const Implementation* implementation = nullptr; ///< Null for an answer from a bundle.
    LaunchOutcome outcome;
    std::optional<Symptom> symptom; ///< Never `wrong_result`, which takes two answers.
    std::optional<Incident> incident;
    std::string abstention;     ///< Why it does not count.
    bool is_unreliable = false; ///< It ran, and was then shown to be unfit for this kernel.
    bool is_partial = false;    ///< Only some work-groups ran.
    std::string printed;

    [[nodiscard]] bool counts() const { return !symptom && abstention.empty(); }
    [[nodiscard]] bool is_sound() const { return counts() && !faulted(); }
    [[nodiscard]] bool is_independent() const { return role >= Role::oclgrind; }
    [[nodiscard]] bool failed_to_build() const;
    /// The kernel itself crashed, hung, ended in an error or wrote in a guard zone.
    [[nodiscard]] bool faulted() const;
    /// "crashed (SIGSEGV) in clFinish".
    [[nodiscard]] std::string failure_phrase() const;
};

} // namespace cldoctor
