#pragma once

// Every kind of command, in one shape, for the probes that must hold of them all.

#include "worker/vocabulary.hpp"

namespace cldoctor {

/// One command with memory of its own. `check` passes only if `command` ran after `earlier`.
struct CommandFixture {
    std::function<void(const EnqueueArguments&)> earlier;
    std::function<void(const EnqueueArguments&)> command;
    std::function<void(const std::string& what)> check;
    /// For a blocking call: looks at, or writes over, host memory the moment that it returns.
    std::function<void()> on_return;
};

struct CommandKind {
    std::string name;
    std::string call;
    cl_command_type type;
    int major;
    int minor;
    bool can_block;
    std::function<bool(Session&)> claimed;
    CommandFixture (*fixture)(Session&);
};

const std::vector<CommandKind>& command_kinds();

/// Those that this device has.
std::vector<const CommandKind*> claimed_kinds(Session& session);

/// Runs the earlier command and then the command, with the first already finished. This also warms
/// the command up, so that it finishes at once from then on.
void run_unhindered(Session& session, const CommandKind& kind);

} // namespace cldoctor
