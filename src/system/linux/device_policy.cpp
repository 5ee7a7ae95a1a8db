#include "system/linux/device_policy.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "system/files.hpp"
#include "system/linux/descriptor.hpp"

namespace cldoctor::system {
namespace {

/// Each line is ID:CONTROLLERS:GROUP. Version 2 names no controller.
std::string group_under(const std::string& controller, const std::string& groups) {
    for (const std::string& line : split(groups, "\n")) {
        const std::size_t first = line.find(':');
        const std::size_t second = line.find(':', first + 1);
        const Strings controllers = split(line.substr(first + 1, second - first - 1), ",");
        if (second != std::string::npos &&
            (controller.empty() ? controllers.empty() : includes(controllers, controller))) {
            return line.substr(second + 1);
        }
    }
    return "";
}

/// In version 2 a policy is a set of BPF programs. Only root may ask for them.
std::optional<std::set<std::uint32_t>> device_programs_of(const std::string& folder) {
    const Descriptor group(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    std::vector<std::uint32_t> ids(256);
    bpf_attr request;
    std::fill_n(reinterpret_cast<char*>(&request), sizeof(request), 0);
    request.query.target_fd = static_cast<std::uint32_t>(group.get());
    request.query.attach_type = BPF_CGROUP_DEVICE;
    request.query.query_flags = BPF_F_QUERY_EFFECTIVE;
    request.query.prog_ids = reinterpret_cast<std::uintptr_t>(ids.data());
    request.query.prog_cnt = static_cast<std::uint32_t>(ids.size());
    if (syscall(SYS_bpf, BPF_PROG_QUERY, &request, sizeof(request)) != 0) {
        return std::nullopt;
    }
    return std::set(ids.begin(), ids.begin() + request.query.prog_cnt);
}

/// Workers must never be why a service is killed for lack of memory.
bool has_room_for_workers(const std::string& top, std::string group) {
    constexpr std::uint64_t needed = std::uint64_t{2} << 30;
    for (; contains(group, "/"); group.erase(group.rfind('/'))) {
        const auto number = [&](const char* file, const std::string& label = "") {
            const std::string text = read_start(top + group + file, 8192);
            const std::size_t start = text.find(label);
            return start == std::string::npos ? 0 : std::strtoull(text.c_str() + start + label.size(), nullptr, 10);
        };
        const std::uint64_t limit = number("/memory.max");
        if (limit != 0 && limit + number("/memory.stat", "\ninactive_file ") < number("/memory.current") + needed) {
            return false;
        }
    }
    return true;
}

} // namespace

DevicePolicy device_policy_of(int process, const std::string& groups, bool is_expected) {
    const std::string own_groups = read_start("/proc/self/cgroup", 8192);
    DevicePolicy policy;
    const auto join_group = [&](const std::string& folder) {
        // Inside a container, the same path may be another group's.
        const std::string list = folder + "/cgroup.procs";
        if (!includes(split(read_start(list), "\n"), std::to_string(process)) || !may_write(list)) {
            policy.obstacle = "whose control group cannot be joined";
        }
        policy.member_lists.push_back(list);
    };
    const std::string old_group = group_under("devices", groups);
    if (old_group != group_under("devices", own_groups)) {
        // Version 1 lists no exceptions to "allow all", so its group is joined wherever that can be done.
        const std::string folder = "/sys/fs/cgroup/devices" + old_group;
        if (geteuid() == 0 || read_start(folder + "/devices.list", 64) != "a *:* rwm\n") {
            join_group(folder);
        }
    }
    const std::string group = group_under("", groups);
    if (const std::string own = group_under("", own_groups); group != own) {
        const std::string top = is_folder("/sys/fs/cgroup/unified") ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
        const auto its = device_programs_of(top + group);
        const auto ours = device_programs_of(top + own);
        if (its && ours ? !std::ranges::includes(*ours, *its) : is_expected && policy.member_lists.empty()) {
            policy.is_whole_group = true;
            join_group(top + group);
            if (contains(read_start(top + group + "/cgroup.events", 256), "frozen 1")) {
                policy.obstacle = "whose control group is frozen";
            } else if (!has_room_for_workers(top, group)) {
                policy.obstacle = "whose control group has less than 2 GiB of memory to spare";
            }
        }
    }
    return policy;
}

} // namespace cldoctor::system
