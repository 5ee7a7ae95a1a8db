#pragma once

#include <deque>
#include <optional>

#include <sys/resource.h>

#include "system/linux/descriptor.hpp"
#include "system/other_process.hpp"

namespace cldoctor::system {

/// Ids are as the caller sees them. Capabilities hold only in the process's user namespace.
struct Credentials {
    uid_t user = 0;
    gid_t group = 0;
    std::vector<gid_t> groups;
    std::uint64_t capabilities = 0;
    bool is_filtered = false; ///< By seccomp.
};

struct OtherProcess::Details {
    Credentials credentials;
    std::vector<rlimit> limits; ///< By resource.
    /// Those that are not the caller's. They are opened at once, so that they cannot become another process's.
    std::deque<Descriptor> namespaces;
    std::optional<Descriptor> user_namespace;
    Strings device_groups; ///< The cgroup.procs files of the control groups that hold its device policy.
    Descriptor root;
    Descriptor folder;
};

/// Makes workers start from files that are open already, since another user or mount namespace may not reach their
/// paths. With `as_copies` those are sealed copies in memory. Returns false if one cannot be made.
bool hold_workers_open(bool as_copies);

} // namespace cldoctor::system
