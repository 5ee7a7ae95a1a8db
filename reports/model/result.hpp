#pragma once

#include "model/graph.hpp"
#include "model/history.hpp"
#include "model/kernel_failure.hpp"

namespace cldoctor {

NAMED_ENUM(Severity, note, warning, error)
NAMED_ENUM(Status, pass, fail, crash, hang, unsupported, skipped, observed)

inline bool is_failure(Status status) {
    return status == Status::fail || status == Status::crash || status == Status::hang;
}

/// Basic steps that other probes rely on, in the order in which they are proved.
NAMED_ENUM(BasicStep, context, queue, buffer, event, kernel, user_event, pending_status, wait_list, marker, callback,
           image, svm, build_options, device_queue, marker_join, callback_join, nothing)

NAMED_ENUM(Tier, standard, full, risky)

/// When a probe runs: in the shared worker, as that worker exits, in a second worker meanwhile, or in one of its own.
NAMED_ENUM(Phase, shared, at_exit, beside, alone, last)

struct ProbeInfo {
    std::string id;
    std::string claim;
    int since = 10;   ///< OpenCL version, as major * 10 + minor.
    std::string call; ///< The call under test.
    std::string rule; ///< The section of the specification.
    std::string affects;
    std::string avoid;
    Severity severity = Severity::error;
    Tier tier = Tier::standard;
    Phase phase = Phase::shared;
    BasicStep proves = BasicStep::nothing;
    bool open = false; ///< The specification leaves the outcome open, so even a death is only observed.
    /// It terminates a command, after which the specification promises nothing of other calls.
    bool spoils = false;
    bool composite = false; ///< It runs whole graphs, after the probes of their parts.
    std::string other_join; ///< The probe that runs the same graph with the other join strategy.
    std::string doubt;      ///< Why the specification may allow a failure, which then blames nobody.
};

/// Why a probe failed: a call did not do what was expected of it.
NAMED_ENUM(Fault, wrong_result, never_happened, refused, out_of_resources, leak, unbalanced_ledger, queue_library)

struct Failure {
    Fault fault = Fault::wrong_result;
    std::string call; ///< Empty where a whole graph went wrong, and no one call is known to have.
    std::string expected;
    std::string actual;
    std::string log; ///< The compiler's log, or the driver's last output.
    Strings calls_before;
};

struct Result {
    std::string probe;
    std::string device;
    int bits = 0;
    Status status = Status::skipped;
    std::string reason; ///< Why it was skipped or is unsupported, or what was observed.
    std::string known;  ///< What is already known of this failure in this driver.
    Tier tier = Tier::standard;
    double seconds = 0;
    AttemptCounts tally;
    std::optional<Failure> failure;
    std::optional<Incident> incident;
    std::optional<Status> other_join; ///< How the same graph fares with the other join strategy, after a failure.
    std::vector<History> events;      ///< Those involved in a failure, or a sample.
    std::optional<Counterexample> counterexample;
    std::vector<KernelFailure> kernels;  ///< Of a probe of the compiler: one for each construct that goes wrong.
    std::optional<double> delay_seconds; ///< Of a probe that times the driver: how long its command or callback took.
    Strings unconfirmed;                 ///< Further constructs that went wrong, and were not run again.

    [[nodiscard]] bool failed() const { return is_failure(status); }

    [[nodiscard]] bool is_fault_of_queue_library() const {
        return failure && (failure->fault == Fault::unbalanced_ledger || failure->fault == Fault::queue_library);
    }

    /// The call at fault. For a wait that never ends, that is the one whose command never finished.
    [[nodiscard]] std::optional<std::string> blamed_call() const {
        if (incident) {
            return incident->awaited ? incident->awaited : incident->call;
        }
        return failure && !failure->call.empty() ? std::optional(failure->call) : std::nullopt;
    }
};

} // namespace cldoctor
