#pragma once

#include <array>
#include <functional>

#include "protocol/messages.hpp"
#include "system/process.hpp"
#include "system/watched.hpp"

namespace cldoctor {

struct VendorFile {
    std::string name;
    std::string content;
};

/// A job, and the surroundings in which a worker does it.
struct WorkerSetup {
    int bits = 0;
    Job job;
    system::VariableChanges variables;
    /// Makes loaders read a private vendors folder with these files.
    std::optional<std::vector<VendorFile>> vendors;
    Strings fresh_folders; ///< Variables to point at new, empty folders.
    std::optional<double> timeout;
    double busy_timeout = 0; ///< A worker that is using the processor gets this long, if that is longer.
    std::size_t output_limit = 4096;
    std::optional<std::vector<VendorFile>> system_layers; ///< In place of the system's .lay files.
    Strings lifted_limits;                                ///< By name.
    std::uint64_t stack_size = 0;
};

struct WorkerRun {
    std::vector<Message> messages;
    std::optional<Incident> incident;
    std::string output;
    std::vector<History> ledger; ///< Of the probe during which it ended.
    bool interrupted = false;

    /// This part of each message that has it, in order.
    template <class Part> [[nodiscard]] std::vector<Part> all(std::optional<Part> Message::*part) const {
        std::vector<Part> parts;
        for (const Message& message : messages) {
            if (message.*part) {
                parts.push_back(*(message.*part));
            }
        }
        return parts;
    }
};

constexpr const char* no_c_library = "the C library of its word size is not installed";

/// The worker program could not be started at all.
class WorkerUnavailable : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Runs workers, a limited number at a time. Any thread may call it.
class Harness {
public:
    using Progress = std::function<void(const std::string& activity)>;
    using Listener = std::function<void(const Message&)>;

    Harness(double timeout, int jobs, Progress progress);

    /// Returns once the worker and everything that it started are gone.
    WorkerRun run(const WorkerSetup& setup, const Listener& listener = {});

    [[nodiscard]] int jobs() const { return jobs_; }
    [[nodiscard]] double timeout() const { return timeout_; }
    void report_progress(const std::string& activity) const;

private:
    double timeout_;
    int jobs_;
    system::Places places_;
    Progress progress_;
};

} // namespace cldoctor
