// Reading another process.

#include <elf.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "system/files.hpp"
#include "system/library.hpp"
#include "system/limits.hpp"
#include "system/linux/device_policy.hpp"
#include "system/linux/process_details.hpp"
#include "system/process.hpp"
#include "text/pattern.hpp"

namespace cldoctor::system {
namespace {

constexpr std::size_t largest_proc_file = std::size_t{8} << 20;

Strings words_after(const std::string& status, const std::string& name) {
    for (const std::string& line : split(status, "\n")) {
        if (line.starts_with(name + ":")) {
            return split(line.substr(name.size() + 1), " \t");
        }
    }
    return {};
}

/// The columns of the lines Uid and Gid.
enum class IdKind : std::size_t { real = 0, for_files = 3 };

std::uint64_t number_in(const std::string& status, const char* name, int base, std::size_t column = 0) {
    const Strings words = words_after(status, name);
    return column < words.size() ? std::stoull(words[column], nullptr, base) : 0;
}

Credentials credentials_in(const std::string& status, IdKind kind = IdKind::for_files) {
    const auto column = static_cast<std::size_t>(kind);
    Credentials credentials{static_cast<uid_t>(number_in(status, "Uid", 10, column)),
                            static_cast<gid_t>(number_in(status, "Gid", 10, column)),
                            {},
                            number_in(status, "CapEff", 16),
                            number_in(status, "Seccomp", 10) != 0};
    for (const std::string& group : words_after(status, "Groups")) {
        credentials.groups.push_back(static_cast<gid_t>(std::stoul(group)));
    }
    return credentials;
}

std::string user_name(uid_t user) {
    const passwd* const entry = getpwuid(user);
    return entry != nullptr ? entry->pw_name : fmt::format("user {}", user);
}

Strings groups_only_in(Credentials one, Credentials other) {
    one.groups.push_back(one.group);
    other.groups.push_back(other.group);
    Strings names;
    for (const gid_t id : one.groups) {
        if (std::ranges::count(other.groups, id) == 0) {
            const group* const entry = getgrgid(id);
            add_once(names, entry != nullptr ? entry->gr_name : std::to_string(id));
        }
    }
    return names;
}

/// The rows of /proc/PID/limits are in the order of the resources, with the two limits in fixed columns.
std::vector<std::pair<std::string, rlimit>> limits_in(const std::string& text) {
    std::vector<std::pair<std::string, rlimit>> limits;
    for (const std::string& line : split(text, "\n")) {
        const auto at = [&](std::size_t column) {
            return line[column] == 'u' ? RLIM_INFINITY : std::stoull(line.substr(column));
        };
        if (line.starts_with("Max ") && line.size() > 47) {
            limits.push_back({join(split(line.substr(4, 21), " "), " "), {at(26), at(47)}});
        }
    }
    return limits;
}

/// Whether the dynamic linker ignored its variables, as it does for a program that gains rights when it starts.
bool is_in_secure_mode(const std::string& vector, std::size_t word) {
    for (std::size_t at = 0; at + 2 * word <= vector.size(); at += 2 * word) {
        if (vector.compare(at, word, std::string(1, AT_SECURE) + std::string(word - 1, '\0')) == 0) {
            return vector[at + word] != 0;
        }
    }
    return false;
}

/// Root in a container often may not look into other users' processes, unless it goes by their ids.
class FileIdentity {
public:
    explicit FileIdentity(const Credentials& of) : group_(setfsgid(of.group)), user_(setfsuid(of.user)) {}
    ~FileIdentity() {
        setfsuid(static_cast<uid_t>(user_));
        setfsgid(static_cast<gid_t>(group_));
    }
    FileIdentity(const FileIdentity&) = delete;
    FileIdentity& operator=(const FileIdentity&) = delete;

private:
    int group_;
    int user_;
};

class ProcessReader {
public:
    ProcessReader(int id, OtherProcess& process)
        : handle_(open(fmt::format("/proc/{}", id).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
          folder_(fmt::format("/proc/self/fd/{}/", handle_.get())), process_(process),
          own_(credentials_in(read_start("/proc/self/status"))) {
        status_ = text_of("status");
        if (!contains(status_, "Uid:")) {
            throw ProcessUnavailable("there is no such process");
        }
        process.description.id = id;
    }

    Credentials read_identity() {
        Credentials its = credentials_in(status_);
        if (std::error_code error; read_start(folder_ + "environ", 1, error).empty() && error) {
            identity_.emplace(its);
        }
        std::error_code error;
        for (const std::string& setting : split(read_start(folder_ + "environ", largest_proc_file, error), {"\0", 1})) {
            if (const std::size_t equals = setting.find('='); equals != 0 && equals != std::string::npos) {
                process_.environment.emplace(setting.substr(0, equals), setting.substr(equals + 1));
            }
        }
        process_.description.program = link_of("exe");
        if (error || process_.description.program.empty()) {
            throw ProcessUnavailable(
                error == std::errc::permission_denied
                    ? fmt::format("it belongs to {}, or is protected; run cldoctor with sudo", user_name(its.user))
                    : "it has ended, or is part of the kernel");
        }
        const std::string header = read_start(folder_ + "exe", EI_NIDENT);
        process_.bits = header.size() > EI_CLASS && header[EI_CLASS] == ELFCLASS32 ? 32 : 64;
        if (is_in_secure_mode(text_of("auxv"), static_cast<std::size_t>(process_.bits / 8))) {
            process_.escapes.emplace_back("the rights that it gained as it started");
            // Whoever started it chose its variables, and must not steer a worker that has the rights it gained.
            const Credentials starter = credentials_in(status_, IdKind::real);
            its = starter.user != 0 ? starter : its;
        }
        compare_identity(its);
        return its;
    }

    std::vector<rlimit> read_resource_limits() {
        const auto own = limits_in(read_start("/proc/self/limits"));
        std::vector<rlimit> limits;
        Strings differing;
        for (const auto& [name, limit] : limits_in(text_of("limits"))) {
            if (limit.rlim_cur < own.at(limits.size()).second.rlim_cur) {
                differing.push_back(name);
            }
            limits.push_back(limit);
        }
        if (!differing.empty()) {
            differs("it has lower limits on " + listed(differing));
        }
        return limits;
    }

    /// It is read after the capabilities, which a process gains only by going into another one.
    void open_user_namespace(std::optional<Descriptor>& users) {
        if (has_own("user")) {
            users.emplace(open((folder_ + "ns/user").c_str(), O_RDONLY | O_CLOEXEC));
            differs("it has its own user namespace");
            return;
        }
        // One that may also mount is as good as root on the host already.
        const std::uint64_t bounds = number_in(status_, "CapBnd", 16);
        if (has_own("pid") && (bounds & 1U << CAP_SYS_PTRACE) != 0 && (bounds & 1U << CAP_SYS_ADMIN) == 0) {
            process_.escapes.emplace_back("its container, which could trace cldoctor and so reach its files");
        }
    }

    void open_surroundings(std::deque<Descriptor>& namespaces, Descriptor& root, Descriptor& folder) {
        Strings own_ones;
        // The mount namespace comes last, since it changes what /proc is.
        for (const std::string kind : {"ipc", "uts", "net", "cgroup", "pid", "mnt"}) {
            if (has_own(kind)) {
                namespaces.emplace_back(open((folder_ + "ns/" + kind).c_str(), O_RDONLY | O_CLOEXEC));
                own_ones.push_back(kind == "mnt" ? "mount" : kind);
            }
        }
        struct stat its_root {};
        struct stat own_root {};
        stat((folder_ + "root").c_str(), &its_root);
        stat("/", &own_root);
        if (includes(own_ones, "mount") || its_root.st_ino != own_root.st_ino || its_root.st_dev != own_root.st_dev) {
            root.reset(open((folder_ + "root").c_str(), O_PATH | O_CLOEXEC));
            add_once(own_ones, "mount");
        }
        folder.reset(open((folder_ + "cwd").c_str(), O_PATH | O_CLOEXEC));
        if (!own_ones.empty()) {
            const std::string phrase = fmt::format("{} namespace{}", listed(own_ones), own_ones.size() > 1 ? "s" : "");
            differs("it has its own " + phrase);
            if (own_.user != 0) {
                process_.escapes.push_back("its " + phrase + ", which only root can enter");
            }
        }
        if (link_of("cwd") != std::filesystem::current_path(ignored_).string()) {
            differs("it works in " + link_of("cwd"));
        }
    }

    void read_loader() {
        for (const std::string& line : split(text_of("maps"), "\n")) {
            if (const std::string path = line.substr(std::min(line.find('/'), line.size())); is_loader_file(path)) {
                if (path.ends_with(" (deleted)")) {
                    differs("its loader has been replaced since it started, so a restart may change matters");
                } else {
                    process_.loader = path;
                }
                return;
            }
        }
    }

    void read_service() {
        ExaminedProcess& description = process_.description;
        static const Pattern service(R"(/([^/\n]{1,250}\.service)(/[^.\n]*)?$)");
        static const Pattern flatpak(R"(\[Application\]\nname=([\w.-]{1,255}))");
        const std::string groups = read_start(folder_ + "cgroup", 8192);
        for (const std::string& line : split(groups, "\n")) {
            if (const Strings match = service.search(line); !match.empty() && !match[1].starts_with("user@")) {
                description.unit = match[1];
                description.is_user_unit = contains(line, "/user@");
            }
        }
        const Strings application = flatpak.search(read_start(folder_ + "root/.flatpak-info", 512));
        description.application = application.empty() ? "" : application[1];
    }

    /// Returns the files through which a child comes under its device policy.
    Strings read_control_groups(bool sees_other_files) {
        ExaminedProcess& description = process_.description;
        const std::string groups = read_start(folder_ + "cgroup", 8192);
        identity_.reset();
        read_allowed_devices();
        const bool expects_policy = (sees_other_files && own_.user == 0) || process_.allowed_devices.has_value();
        const DevicePolicy policy = device_policy_of(description.id, groups, expects_policy);
        if (!policy.obstacle.empty()) {
            process_.escapes.push_back("its device policy, " + policy.obstacle);
        }
        if (groups != read_start("/proc/self/cgroup", 8192) && !(policy.is_whole_group && process_.escapes.empty())) {
            Strings limits;
            for (const Limit& limit : read_limits("/.", groups)) {
                limits.push_back(
                    fmt::format("{} to {}, reached {}", limit.name, limit.value, counted(limit.times_reached, "time")));
            }
            description.not_taken_on.push_back("its control group" +
                                               (limits.empty() ? "" : ", which limits " + listed(limits)));
        }
        return policy.member_lists;
    }

private:
    [[nodiscard]] std::string text_of(const std::string& name) const {
        return read_start(folder_ + name, largest_proc_file);
    }
    std::string link_of(const std::string& name) {
        return std::filesystem::read_symlink(folder_ + name, ignored_).string();
    }
    bool has_own(const std::string& kind) {
        return link_of("ns/" + kind) != std::filesystem::read_symlink("/proc/self/ns/" + kind, ignored_).string();
    }
    void differs(const std::string& how) { process_.description.differences.push_back(how); }

    void compare_identity(const Credentials& its) {
        ExaminedProcess& description = process_.description;
        description.user = user_name(its.user);
        if (its.user != own_.user) {
            differs("it runs as another user");
        }
        for (const auto& [names, verb] :
             {std::pair{groups_only_in(its, own_), "has"}, {groups_only_in(own_, its), "lacks"}}) {
            if (!names.empty()) {
                differs(fmt::format("it {} the group{} {}", verb, names.size() > 1 ? "s" : "", listed(names)));
                if (own_.user != 0) {
                    (verb == std::string_view("has") ? description.not_taken_on : process_.escapes)
                        .emplace_back("its groups, which only root can set");
                }
            }
        }
        if (its.is_filtered && !own_.is_filtered) {
            description.not_taken_on.emplace_back("its seccomp filter, for which one of cldoctor's stood in");
        }
        const std::string label = read_start(folder_ + "attr/current", 256);
        if (label != read_start("/proc/self/attr/current", 256) && !contains(label, "unconfined") && !label.empty()) {
            process_.escapes.push_back("its AppArmor or SELinux profile, " + split(label, {"\n\0", 2}).front());
        }
        // The accounts of services have low numbers, and name nobody.
        if (its.user >= 1000 && its.user < 65534 && getpwuid(its.user) != nullptr) {
            process_.private_texts = {{getpwuid(its.user)->pw_dir, "<home>", "", true},
                                      {description.user, "<user>", ""}};
        }
    }

    void read_allowed_devices() {
        const ExaminedProcess& description = process_.description;
        const std::string settings =
            description.unit.empty() || description.is_user_unit
                ? ""
                : run_tool("systemctl", {"show", "--property=DevicePolicy,DeviceAllow", "--", description.unit})
                      .value_or("");
        Strings allowed;
        for (const std::string& line : split(settings, "\n")) {
            if (const Strings words = split(line, "= "); words.size() > 1 && words[0] == "DeviceAllow") {
                allowed.push_back(words[1]);
            }
        }
        if (!allowed.empty() || contains(settings, "=closed") || contains(settings, "=strict")) {
            process_.allowed_devices = allowed;
        }
    }

    Descriptor handle_; ///< Everything is read through it, so a new process with the same id cannot be mixed in.
    std::string folder_;
    std::string status_;
    OtherProcess& process_;
    Credentials own_;
    std::optional<FileIdentity> identity_;
    std::error_code ignored_;
};

} // namespace

OtherProcess::OtherProcess(int id) : details_(std::make_unique<Details>()) {
    ProcessReader reader(id, *this);
    details_->credentials = reader.read_identity();
    details_->limits = reader.read_resource_limits();
    reader.open_user_namespace(details_->user_namespace);
    reader.open_surroundings(details_->namespaces, details_->root, details_->folder);
    reader.read_loader();
    reader.read_service();
    details_->device_groups = reader.read_control_groups(details_->root.get() >= 0);
}

OtherProcess::~OtherProcess() = default;

} // namespace cldoctor::system
