#pragma once

// What the front and a worker say to each other.

#include "model/installation.hpp"
#include "model/result.hpp"
#include "protocol/launch.hpp"

namespace cldoctor {

NAMED_ENUM(Task, list_probes, identify_loader, survey, probe, launch)

/// The probes that `cldoctor stress` runs.
constexpr const char* random_graphs_probe = "queue.random-graphs";
constexpr const char* random_queues_probe = "queue.random-queues";

inline bool is_search_of_graphs(std::string_view probe) {
    return probe == random_graphs_probe || probe == random_queues_probe;
}

/// A wrong answer in a corner of the specification, after which the process is as good as before.
inline bool is_harmless_failure(const ProbeInfo& probe, const Result& result) {
    return result.failure && result.failure->fault == Fault::wrong_result && probe.phase == Phase::shared &&
           probe.severity != Severity::error && probe.proves == BasicStep::nothing && !probe.composite;
}

/// A call that is known to hang, and so is not made again.
struct AvoidedCall {
    std::string call;
    bool only_gated = false; ///< It hangs only while a user event is unset.
    std::string shown_by;
};

/// A basic step that is known to fail.
struct BrokenStep {
    BasicStep step = BasicStep::nothing;
    std::string shown_by;
};

/// The probes that time a driver.
constexpr const char* command_control = "event.completes";
constexpr const char* callback_control = "callback.on-completion";

/// How long a driver took on those probes, in seconds. Every wait is longer by as much.
struct DriverDelays {
    static constexpr double slow = 0.25;

    double command = 0;
    double callback = 0;

    [[nodiscard]] bool is_slow() const { return command >= slow || callback >= slow; }
};

struct Job {
    Task task = Task::survey;
    std::string library;
    bool is_loader = false;
    bool bind_now = false;
    Strings program_libraries; ///< Loaded first, as if the program linked them.
    Strings drivers_first;     ///< Loaded next, as a loader would, to fix the order of loading.
    bool with_properties = false;

    std::size_t platform = 0;
    std::size_t device = 0;
    Strings probes;
    std::vector<BrokenStep> broken;
    std::vector<AvoidedCall> avoided_calls;
    double patience = 0; ///< Seconds to wait for something that the specification gives no deadline.
    double timeout = 0;
    DriverDelays pace;
    bool log_ledger = false;
    bool transcribe = false;
    bool goes_on = false; ///< After a harmless failure.

    std::uint32_t seed = 1;    ///< Of the first random graph.
    double seconds = 2;        ///< How long to go on making them.
    std::vector<Graph> graphs; ///< To run instead.

    std::vector<Launch> launches;
    /// Further ones, which may be too large for the channel, are in files of this name and a number. Outcomes go beside
    /// them.
    std::string launch_file;
    bool guards_buffers = false;
    bool times_launches = false; ///< By the device's own clock.
};

/// A line of a reproducer.
struct SourceLine {
    std::string text;
    bool optional = false;  ///< It may be left out unless an answer of it is read.
    std::vector<int> fills; ///< The slots that its answers go to.
    std::vector<int> reads;
    Strings declarations;
    std::map<std::string, int> arrays; ///< The length that each, such as "cl_event event", needs by now.
    std::optional<std::string> ending; ///< What brings the device to rest from now on, if that has changed.
    std::string obstacle;              ///< Why there can be no reproducer after all.
    std::string object;                ///< The object that it retains or releases, if it does.
    bool retains = false;
    bool only_checks = false; ///< It looks at what has happened, and waits for nothing.
};

struct Message {
    std::vector<ProbeInfo> probes;
    std::optional<Loader> loader;
    std::optional<Survey> survey; ///< Each one replaces the last.
    std::optional<std::string> started;
    std::optional<Result> result;
    Strings calls;               ///< The calls that the result's probe made.
    std::vector<History> ledger; ///< For the log.
    std::optional<Graph> graph;  ///< The one that is about to run.
    std::optional<SourceLine> source;
    std::optional<LaunchOutcome> launched;
    std::optional<std::string> internal_error;
};

} // namespace cldoctor
