#pragma once

#include "front/knowledge/known_drivers.hpp"
#include "front/launches/runner.hpp"
#include "system/guarded_folder.hpp"

namespace cldoctor::verify {

/// A device that launches can be replayed on.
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

/// Whose an answer is. Those from `unoptimised` on are held against the device in question.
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

/// For one call of a run that is only held against another.
constexpr double longest_witness_call = 30;

struct ReplaySettings {
    system::VariableChanges variables;
    bool cold_cache = false;
    double seconds = 0; ///< The longest that one call may take. With 0, a call that is still busy gets generous time.
    std::uint64_t stack_size = 0;
};

/// Runs launches, each in a fresh worker. Any thread may call it.
class Replayer {
public:
    explicit Replayer(Harness& harness) : harness_(harness) {}

    Answer run(const Implementation& implementation, const Launch& launch, const ReplaySettings& settings = {});

    /// What `find` gave when this launch was first asked about under this name.
    Strings remembered(const std::string& name, const Launch& launch, const std::function<Strings()>& find);

    /// "12 KiB free in /tmp", if a run has abstained for lack of space. For when all runs have ended.
    [[nodiscard]] const std::string& lack_of_space() const { return lack_of_space_; }

    /// A path for a file that goes away with this object.
    std::string new_file_name();
    void show(const std::string& activity) const { harness_.report_progress(activity); }

private:
    WorkerSetup setup_of(const Implementation& implementation, const ReplaySettings& settings) const;
    Answer without_space(const Implementation& implementation);

    Harness& harness_;
    system::GuardedFolder scratch_;
    std::atomic<unsigned> files_{0};
    std::mutex one_gpu_launch_;
    std::mutex noting_space_;
    std::string lack_of_space_;
    std::mutex probing_;
    std::map<Strings, Strings> probed_;
};

} // namespace cldoctor::verify
