#pragma once

// The device policy of a container or a service, which the kernel applies by control group.

#include "text/text.hpp"

namespace cldoctor::system {

/// How a child of this process comes under another's device policy.
struct DevicePolicy {
    Strings member_lists;        ///< The cgroup.procs files that it must add itself to.
    bool is_whole_group = false; ///< It then comes under that group's other limits too.
    std::string obstacle;        ///< Why it cannot.
};

/// `groups` is the text of /proc/PID/cgroup. `is_expected` decides where the kernel does not say whether there is one.
DevicePolicy device_policy_of(int process, const std::string& groups, bool is_expected);

} // namespace cldoctor::system
