#include "front/remedies/wording.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

namespace cldoctor {
namespace {

using StepKind = RemedyStep::Kind;

/// A value in a systemd unit, in which nothing is expanded.
std::string unit_word(std::string text) {
    for (const auto& [from, to] :
         {std::pair{"\\", "\\\\"}, {"\"", "\\\""}, {"%", "%%"}, {"\n", "\\n"}, {"\r", "\\r"}}) {
        boost::replace_all(text, from, to);
    }
    return text.find_first_of(" \t'\\") == std::string::npos ? text : '"' + text + '"';
}

class FixWriter {
public:
    FixWriter(const Facts& facts, Fix fix)
        : facts_(facts), machine_(facts.report.machine), process_(facts.report.process), fix_(std::move(fix)) {}

    void add(const RemedyStep& step) {
        switch (step.kind) {
        case StepKind::run:
            return command(step.subject);
        case StepKind::set_variable:
            return set_variable(step.subject, step.value);
        case StepKind::give_folder:
            return give_folder(step.subject);
        case StepKind::rename_file:
            return command(fmt::format("mv -b {} {}", path_word(step.subject), path_word(step.value.value_or(""))),
                           step.needs_administrator);
        case StepKind::install:
            return install_packages(step.subject);
        case StepKind::raise_limit:
            return raise_limit(*std::ranges::find(machine_.limits, step.subject, &Limit::name));
        case StepKind::join_group:
            return join_group(step.subject);
        case StepKind::log_in_again:
            return log_in_again(step.subject);
        case StepKind::allow_devices:
            return allow_devices(split(step.subject, " "), step.value.value_or(""));
        }
    }

    Fix finished() {
        if (process_ && !fix_.commands.empty() && unit_lines_.empty() && machine_.sandbox == "container") {
            say("Do that in the process's container, or in its image.");
        }
        if (unit_lines_.empty()) {
            return fix_;
        }
        if (process_->unit.empty()) {
            say(fmt::format("Do that where the process is started, and start it again. In a systemd unit it is: {}",
                            join(unit_lines_, "  ")));
            return fix_;
        }
        say(fmt::format("Add {} to {}, and restart it.", listed(unit_lines_, unit_lines_.size()), process_->unit));
        const bool system_wide = !process_->is_user_unit;
        const std::string folder =
            (system_wide ? "/etc/systemd/system/" : "~/.config/systemd/user/") + shell_word(process_->unit + ".d");
        const std::string systemctl = system_wide ? "systemctl " : "systemctl --user ";
        std::ranges::transform(unit_lines_, unit_lines_.begin(), shell_word);
        command("mkdir -p " + folder, system_wide);
        command(fmt::format("printf '%s\\n' '[Service]' {} | {}", join(unit_lines_, " "),
                            as_administrator(facts_, "tee -a " + folder + "/opencl.conf", system_wide)));
        command(systemctl + "daemon-reload", system_wide);
        command(systemctl + "restart -- " + shell_word(process_->unit), system_wide);
        return fix_;
    }

private:
    void say(const std::string& sentence) {
        if (!contains(fix_.text, sentence)) {
            fix_.text += (fix_.text.empty() ? "" : " ") + sentence;
        }
    }

    void command(const std::string& text, bool privileged = false) {
        fix_.commands.push_back(as_administrator(facts_, text, privileged));
    }

    [[nodiscard]] bool is_flatpak_process() const {
        return process_ && machine_.sandbox == "flatpak" && !process_->application.empty();
    }

    void override_flatpak(const std::string& option) {
        command(fmt::format("flatpak override --user {} -- {}", shell_word(option), shell_word(process_->application)));
    }

    void set_variable(const std::string& name, const std::optional<std::string>& value) {
        if (facts_.is_windows()) {
            command("set " + cmd_word(name + "=" + value.value_or("")));
        } else if (is_flatpak_process()) {
            override_flatpak(value ? "--env=" + name + "=" + *value : "--unset-env=" + name);
        } else if (process_) {
            unit_lines_.push_back(value ? "Environment=" + unit_word(name + "=" + *value)
                                        : "UnsetEnvironment=" + unit_word(name));
        } else {
            command(value ? fmt::format("export {}={}", shell_word(name), shell_word(*value))
                          : "unset " + shell_word(name));
        }
    }

    void give_folder(const std::string& name) {
        if (facts_.is_windows()) {
            const std::string folder = facts_.temporary_folder + "\\opencl-cache";
            command("mkdir " + cmd_word(folder));
            set_variable(name, folder);
        } else if (is_flatpak_process()) {
            set_variable(name, "/var/cache");
        } else if (process_) {
            // systemd makes the folder, and gives it to the service's user.
            unit_lines_.insert(unit_lines_.end(),
                               {"CacheDirectory=opencl-%N", "Environment=" + name + "=%C/opencl-%N"});
        } else {
            command(fmt::format("export {}=\"$(mktemp -d -p {})\"", name, shell_word(facts_.temporary_folder)));
        }
    }

    void install_packages(const std::string& packages) {
        if (contains(packages, ":i386")) {
            command("dpkg --add-architecture i386", true);
            command("apt update", true);
        }
        const Variables installers{{"debian", "apt install "},
                                   {"fedora", "dnf install "},
                                   {"arch", "pacman -S "},
                                   {"suse", "zypper install "}};
        command(installers.at(machine_.family) + packages, true);
    }

    void raise_limit(const Limit& limit) {
        const std::string value = limit.name == "stack size"   ? "8192"
                                  : limit.name == "open files" ? "2048"
                                                               : "unlimited";
        if (process_) {
            const std::string in_unit =
                value == "unlimited" ? "infinity" : value + (limit.name == "stack size" ? "K" : "");
            unit_lines_.push_back(limit.service_setting + "=" + in_unit);
        } else if (limit.ulimit.empty()) {
            say(fmt::format("It is {}= in a systemd unit, {} for a container, or an option of the batch job.",
                            limit.service_setting, limit.name == "memory" ? "--memory" : "--pids-limit"));
        } else if (limit.can_lift) {
            command(fmt::format("ulimit {} {}", limit.ulimit, value));
        } else {
            say(fmt::format("This shell may not raise it. Look for `ulimit {}` in your profile or job script, for an "
                            "entry in /etc/security/limits.conf, or for {}= in a systemd unit.",
                            limit.ulimit, limit.service_setting));
        }
    }

    [[nodiscard]] bool is_started_by_an_engine() const {
        return machine_.sandbox == "container" && machine_.container != "apptainer" &&
               (!process_ || process_->unit.empty());
    }

    void join_group(const std::string& group) {
        if (is_started_by_an_engine()) {
            say(machine_.container == "kubernetes"
                    ? fmt::format("Add the group {} to the pod's securityContext.supplementalGroups.", group)
                    : fmt::format("Start the container with --group-add {}.",
                                  machine_.container == "podman" ? "keep-groups" : group));
        } else if (process_ && !process_->is_user_unit && machine_.sandbox != "flatpak") {
            unit_lines_.push_back("SupplementaryGroups=" + unit_word(group));
        } else {
            const bool inside = machine_.sandbox == "flatpak" || machine_.container == "apptainer";
            say(inside ? "Outside the sandbox, join that group, then log in again."
                       : "Join that group, then log in again.");
            command(fmt::format("usermod -aG {} \"$(id -un)\"", shell_word(group)), true);
        }
    }

    void log_in_again(const std::string& group) {
        if (process_) {
            say("Its user has joined that group since the process started. Start it again.");
        } else {
            say("You have joined that group, but this session is older. Log in again, or start a shell that has it.");
            command("newgrp " + shell_word(group));
        }
    }

    void allow_devices(const Strings& nodes, const std::string& vendor) {
        if (is_flatpak_process()) {
            say("Grant the application access to devices.");
            override_flatpak("--device=all");
        } else if (machine_.sandbox == "flatpak") {
            say("Outside the sandbox, grant the application device access with `flatpak override --user "
                "--device=all`.");
        } else if (machine_.sandbox == "snap") {
            say("Outside the sandbox, connect the snap's opengl interface with `snap connect NAME:opengl`.");
        } else if (machine_.container == "apptainer") {
            say(vendor == "nvidia" ? "Start the container with apptainer's --nv, and with --bind /etc/OpenCL."
                : vendor == "amd"  ? "Start the container with apptainer's --rocm, and with --bind /etc/OpenCL."
                                   : "Start the container without apptainer's --contain, or with --bind /dev/dri.");
        } else if (is_started_by_an_engine()) {
            say(container_advice(nodes, vendor));
        } else if (process_) {
            unit_lines_.emplace_back("PrivateDevices=no");
            for (const std::string& node : nodes) {
                unit_lines_.push_back("DeviceAllow=" + node + " rw");
            }
        }
    }

    [[nodiscard]] std::string container_advice(const Strings& nodes, const std::string& vendor) const {
        if (machine_.container == "kubernetes") {
            const Variables resources{
                {"nvidia", "nvidia.com/gpu"}, {"amd", "amd.com/gpu"}, {"intel", "gpu.intel.com/i915"}};
            return fmt::format("Ask for {} in the pod's resources.limits.",
                               resources.contains(vendor) ? resources.at(vendor) : "the GPU");
        }
        if (vendor == "nvidia") {
            return fmt::format("Start the container with {}, and with compute in NVIDIA_DRIVER_CAPABILITIES.",
                               machine_.container == "podman" ? "--device nvidia.com/gpu=all" : "--gpus all");
        }
        Strings options;
        for (const std::string& node : nodes.empty() ? Strings{"/dev/dri"} : nodes) {
            add_once(options, "--device " + (node.starts_with("/dev/dri") ? "/dev/dri" : node));
        }
        return fmt::format("Start the container with {}.", join(options, " "));
    }

    const Facts& facts_;
    const Machine& machine_;
    const std::optional<ExaminedProcess>& process_;
    Fix fix_;
    Strings unit_lines_;
};

} // namespace

Fix worded_for_the_place(const Facts& facts, const Remedy& remedy, bool verified) {
    FixWriter writer(facts, {remedy.text, {}, verified});
    for (const RemedyStep& step : remedy.steps) {
        writer.add(step);
    }
    return writer.finished();
}

} // namespace cldoctor
