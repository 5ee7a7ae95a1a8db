#pragma once

#include <deque>

#include <sys/resource.h>

#include "system/linux/descriptor.hpp"
#include "system/other_process.hpp"

namespace cldoctor::system {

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
    Descriptor root;
    Descriptor folder;
};

/// Makes workers start from files that are open already, since another user or mount namespace may not reach their
/// paths.
void hold_workers_open();

} // namespace cldoctor::system
