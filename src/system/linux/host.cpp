#include "system/host.hpp"

#include <ctime>

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fmt/core.h>

#include "system/process.hpp"

namespace cldoctor::system {
namespace {

bool process_has_group(gid_t group) {
    std::vector<gid_t> groups(static_cast<std::size_t>(std::max(0, getgroups(0, nullptr))));
    getgroups(static_cast<int>(groups.size()), groups.data());
    return group == getegid() || std::ranges::find(groups, group) != groups.end();
}

} // namespace

double processor_seconds(std::uint32_t process) {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(static_cast<pid_t>(process), &clock) != 0 || clock_gettime(clock, &used) != 0) {
        return 0;
    }
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

Kernel running_kernel() {
    utsname name{};
    uname(&name);
    return {fmt::format("{} {}", name.sysname, name.release), name.machine};
}

const bool shell_has_single_quotes = true;

std::vector<PrivateText> private_texts() {
    utsname names{};
    uname(&names);
    const std::string host = names.nodename;
    const passwd* const user = getpwuid(geteuid());
    std::string home = variable("HOME").value_or("");
    home.erase(home.find_last_not_of('/') + 1);
    return {{home, "~", "\"$HOME\"", true},
            {user != nullptr ? user->pw_name : "", "<user>", "\"$(id -un)\""},
            {variable("USER").value_or(""), "<user>", "\"$USER\""},
            {variable("LOGNAME").value_or(""), "<user>", "\"$LOGNAME\""},
            {variable("SUDO_USER").value_or(""), "<user>", "\"${SUDO_USER:-$USER}\""},
            {host, "<host>", "\"$(uname -n)\"", false, true},
            {host.substr(0, host.find('.')), "<host>", "\"$(uname -n | cut -d. -f1)\"", false, true}};
}

bool is_privileged() { return geteuid() == 0; }

DeviceNode inspect_node(const std::string& path) {
    DeviceNode node{.path = path};
    struct stat status {};
    node.exists = stat(path.c_str(), &status) == 0 || errno != ENOENT;
    if (!node.exists) {
        return node;
    }
    if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) != 0) {
        node.denied = std::generic_category().message(errno);
    }
    node.mode = fmt::format("{:04o}", status.st_mode & 07777U);
    node.group_may_use = (status.st_mode & 060U) == 060U;
    node.process_in_group = process_has_group(status.st_gid);
    const group* owner = getgrgid(status.st_gid);
    const passwd* user = getpwuid(geteuid());
    node.group = owner != nullptr ? owner->gr_name : std::to_string(status.st_gid);
    for (std::size_t index = 0; owner != nullptr && user != nullptr && owner->gr_mem[index] != nullptr; ++index) {
        node.user_in_group = node.user_in_group || std::string_view(owner->gr_mem[index]) == user->pw_name;
    }
    return node;
}

} // namespace cldoctor::system
