#pragma once

#include "c_source/call_source.hpp"
#include "protocol/channel.hpp"

namespace cldoctor {

/// Writes a probe's calls and steps as lines of C while they happen, each before it can crash.
class Transcript {
public:
    Transcript(Channel& channel, std::uint64_t platform, std::uint64_t device)
        : channel_(channel), symbols_(platform, device) {}

    /// `error_scope` numbers the scope in which the call may fail, and is 0 if it may not.
    void entering(const Call& call, std::uint64_t error_scope);
    void returned(const Call& call);
    void noted(Entry step, std::span<const std::uint64_t> operands);
    /// Says so if the lines would not show what the probe found, or for one that passed, all that it checked.
    void concluded(bool failed);

    /// While one is alive, this thread's calls are left out: the reproducer's own code makes them.
    class Omission {
    public:
        Omission();
        ~Omission();
        Omission(const Omission&) = delete;
        Omission& operator=(const Omission&) = delete;
    };

private:
    void write_call(const Call& call, std::uint64_t error_scope);
    std::optional<std::string> statement_for(Entry step, std::span<const std::uint64_t> operands);
    std::optional<std::string> data_check(std::span<const std::uint64_t> operands);
    std::string data_at(std::uint64_t address, std::uint64_t size);
    void send(SourceLine line);
    void give_up(const std::string& reason);
    [[nodiscard]] bool is_listening() const;

    Channel& channel_;
    Symbols symbols_;
    std::optional<CallSource> call_;
    bool foreign_callback_ = false;
    std::vector<std::uint64_t> last_query_;
    std::vector<int> last_slots_;
    int next_slot_ = 0;
    std::uint64_t error_scope_ = 0;
    bool may_fail_ = false;
    std::map<std::uint64_t, std::string> counters_;
    std::string next_counter_;
    std::string ending_;
    std::size_t lines_ = 0;
    bool last_line_checks_ = false;
    bool check_left_out_ = false;
    bool given_up_ = false;
};

} // namespace cldoctor
