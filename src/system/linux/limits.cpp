#include "system/limits.hpp"

#include <csignal>

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fmt/core.h>

#include "system/files.hpp"

namespace cldoctor::system {
namespace {

struct ResourceLimit {
    int resource;
    std::string_view name;
    const char* ulimit;
    const char* service_setting;
    bool in_bytes;
    rlim_t ample; ///< No driver needs this much.
};

constexpr std::array resource_limits{
    ResourceLimit{RLIMIT_AS, "address space", "-v", "LimitAS", true, RLIM_INFINITY},
    ResourceLimit{RLIMIT_DATA, "data size", "-d", "LimitDATA", true, RLIM_INFINITY},
    ResourceLimit{RLIMIT_STACK, "stack size", "-s", "LimitSTACK", true, 2 << 20},
    ResourceLimit{RLIMIT_FSIZE, "file size", "-f", "LimitFSIZE", true, RLIM_INFINITY},
    ResourceLimit{RLIMIT_MEMLOCK, "locked memory", "-l", "LimitMEMLOCK", true, 0},
    ResourceLimit{RLIMIT_NOFILE, "open files", "-n", "LimitNOFILE", false, 512},
    ResourceLimit{RLIMIT_NPROC, "processes", "-u", "LimitNPROC", false, 4096},
    ResourceLimit{RLIMIT_CPU, "processor seconds", "-t", "LimitCPU", false, RLIM_INFINITY},
};

/// A limit of a control group, in the files of version 2 or of version 1.
struct GroupLimit {
    const char* name;
    const char* service_setting;
    const char* controller; ///< Empty in version 2.
    const char* file;
    const char* events_file;
    const char* event;
};

constexpr std::array group_limits{
    GroupLimit{"memory", "MemoryMax", "", "memory.max", "memory.events", "oom_kill"},
    GroupLimit{"memory", "MemoryMax", "memory", "memory.limit_in_bytes", "memory.oom_control", "oom_kill"},
    GroupLimit{"tasks", "TasksMax", "", "pids.max", "pids.events", "max"},
    GroupLimit{"tasks", "TasksMax", "pids", "pids.max", "pids.events", "max"},
};

rlimit limit_on(int resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit;
}

/// Being root does not tell, since containers withhold the right.
bool may_lift(const ResourceLimit& kind) {
    const rlim_t before = limit_on(kind.resource).rlim_cur;
    const pid_t child = fork();
    if (child == 0) {
        lift_limit(std::string(kind.name));
        _exit(limit_on(kind.resource).rlim_cur > before ? 0 : 1);
    }
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

std::uint64_t count_of(const std::string& events, const std::string& event) {
    const Strings words = split(events, " \n");
    const auto found = std::ranges::find(words, event);
    return words.end() - found >= 2 ? std::strtoull(found[1].c_str(), nullptr, 10) : 0;
}

/// The lowest that the group or an ancestor sets.
std::optional<Limit> limit_of_group(const GroupLimit& kind, const std::string& top, std::string group) {
    std::optional<Limit> lowest;
    for (std::uint64_t least = std::uint64_t{1} << 60; true; group.erase(group.rfind('/'))) {
        const std::string folder = top + group + "/";
        const std::uint64_t value = std::strtoull(read_start(folder + kind.file, 64).c_str(), nullptr, 10);
        if (value != 0 && value < least) {
            least = value;
            lowest = {.name = kind.name,
                      .value = kind.name == std::string_view("memory") ? size_text(value) : std::to_string(value),
                      .service_setting = kind.service_setting,
                      .times_reached = count_of(read_start(folder + kind.events_file, 1024), kind.event),
                      .bytes = kind.name == std::string_view("memory") ? value : 0};
        }
        if (!contains(group, "/")) {
            return lowest;
        }
    }
}

} // namespace

std::vector<Limit> read_limits(const std::string& root, const std::string& cgroups) {
    std::vector<Limit> limits;
    for (const ResourceLimit& kind : resource_limits) {
        if (const rlim_t value = limit_on(kind.resource).rlim_cur; value != RLIM_INFINITY && root == "/") {
            const bool tight = value < kind.ample;
            limits.push_back({std::string(kind.name), kind.in_bytes ? size_text(value) : std::to_string(value),
                              kind.ulimit, kind.service_setting, tight, tight && may_lift(kind), 0,
                              kind.in_bytes ? value : 0});
        }
    }
    // Each line is ID:CONTROLLERS:GROUP.
    for (const std::string& line :
         split(cgroups.empty() ? read_start(root + "/proc/self/cgroup", 8192) : cgroups, "\n")) {
        for (const GroupLimit& kind : group_limits) {
            const std::size_t start = line.find(fmt::format(":{}:/", kind.controller));
            const auto limit = start == std::string::npos
                                   ? std::nullopt
                                   : limit_of_group(kind, fmt::format("{}/sys/fs/cgroup/{}", root, kind.controller),
                                                    line.substr(line.find('/', start)));
            if (limit) {
                limits.push_back(*limit);
            }
        }
    }
    return limits;
}

void lift_limit(const std::string& name) {
    for (const ResourceLimit& kind : resource_limits) {
        if (kind.name == name) {
            // An unlimited stack changes the layout of memory, and unlimited files are refused.
            const rlim_t wanted = kind.ample == RLIM_INFINITY ? RLIM_INFINITY : 4 * kind.ample;
            const rlim_t most = limit_on(kind.resource).rlim_max;
            const rlimit within{std::min(wanted, most), most};
            const rlimit beyond{wanted, std::max(wanted, most)};
            setrlimit(kind.resource, &within);
            setrlimit(kind.resource, &beyond);
        }
    }
}

std::uint64_t physical_memory() {
    return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::size_t room_for_sharing() {
    return static_cast<std::size_t>(
        std::min({limit_on(RLIMIT_FSIZE).rlim_cur, limit_on(RLIMIT_AS).rlim_cur / 64, rlim_t{1} << 30}));
}

void live_within_limits() {
    // A handler, since a traced program would inherit SIG_IGN.
    if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) {
        (void)std::signal(SIGXFSZ, SIG_IGN);
    }
    if (limit_on(RLIMIT_AS).rlim_cur != RLIM_INFINITY || limit_on(RLIMIT_DATA).rlim_cur != RLIM_INFINITY ||
        limit_on(RLIMIT_STACK).rlim_cur < 1 << 20) {
        // Otherwise each thread reserves 64 MiB for its heap, and as much for its stack as the limit says.
        mallopt(M_ARENA_MAX, 1);
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, std::size_t{1} << 20);
        pthread_setattr_default_np(&attributes);
    }
}

} // namespace cldoctor::system
