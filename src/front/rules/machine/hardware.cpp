// GPUs that the system has and OpenCL does not offer.

#include "front/rules/evidence.hpp"
#include "front/rules/idle_gpus.hpp"
#include "front/rules/rule.hpp"
#include "system/files.hpp"

namespace cldoctor {
namespace {

/// A driver that has no device at all is explained by this too.
Draft& about_gpu(Drafts& drafts, const IdleGpu& idle, std::string summary) {
    const Driver* const driver = idle.driver != nullptr ? idle.driver : idle.mesa;
    const std::string subject = "gpu " + idle.gpu.address;
    const bool is_empty = driver != nullptr && driver->devices.empty();
    Draft& draft = is_empty ? drafts.add(*driver, std::move(summary)) : drafts.add(subject, std::move(summary));
    draft.subjects.insert(is_empty && driver == idle.driver ? draft.subjects.end() : draft.subjects.begin(), subject);
    draft.costs_device = true;
    draft.finding.evidence = {
        fmt::format("{}{}{}, kernel driver: {}.", idle.gpu.device_id.empty() ? "Built-in GPU " : "PCI device ",
                    idle.gpu.address, idle.gpu.device_id.empty() ? "" : " (" + idle.gpu.device_id + ")",
                    idle.gpu.kernel_driver.empty() ? "none" : idle.gpu.kernel_driver)};
    return draft;
}

/// Whether some registered driver would have used the GPU's nodes.
bool is_wanted(const IdleGpu& idle) { return (idle.driver != nullptr && !idle.is_unsupported) || idle.mesa != nullptr; }

std::vector<const DeviceNode*> nodes_needed(const Facts& facts, const IdleGpu& idle) {
    std::vector<const DeviceNode*> nodes;
    for (const DeviceNode& node : facts.report.machine.nodes) {
        if (node.gpu == idle.gpu.address && is_wanted(idle) &&
            (node.path != "/dev/kfd" || (idle.driver != nullptr && !idle.is_unsupported))) {
            nodes.push_back(&node);
        }
    }
    return nodes;
}

Remedy pass_into_sandbox(const Facts& facts, const IdleGpu& idle) {
    Strings nodes;
    std::ranges::transform(nodes_needed(facts, idle), std::back_inserter(nodes), &DeviceNode::path);
    return {"", {{RemedyStep::Kind::allow_devices, join(nodes, " "), idle.gpu.vendor}}};
}

bool is_sandboxed(const Facts& facts) {
    return includes({"container", "flatpak", "snap"}, facts.report.machine.sandbox) ||
           (facts.report.process && !facts.report.process->unit.empty());
}

/// The display depends on the module that drives a GPU, so none is to be blacklisted until the other is known to be
/// there.
Remedy hand_over(const Facts& facts, const IdleGpu& idle) {
    if (idle.gpu.kernel_driver != "nouveau") {
        return {fmt::format("Have the kernel give the GPU to {}; dmesg says why it did not.",
                            idle.support.modules.front())};
    }
    const Variables rebuilds{{"debian", "update-initramfs -u"},
                             {"fedora", "dracut --force"},
                             {"suse", "dracut --force"},
                             {"arch", "mkinitcpio -P"}};
    const std::string& family = facts.report.machine.family;
    Remedy remedy{
        "First see that NVIDIA's module exists for this kernel, or you will lose the display. Then keep nouveau from "
        "loading, rebuild the initramfs, which holds a copy of it, and reboot.",
        {"(/sbin/modinfo -n nvidia || /sbin/modinfo -n nvidia-current) && echo 'blacklist nouveau' | " +
         as_administrator(facts, "tee /etc/modprobe.d/blacklist-nouveau.conf")}};
    if (rebuilds.contains(family)) {
        remedy.steps.emplace_back(as_administrator(facts, rebuilds.at(family)));
    }
    return remedy;
}

/// Whether a service's DeviceAllow list has the node, by its path or by its class.
bool is_allowed(const Strings& allowed, const std::string& path) {
    const std::string group = path.starts_with("/dev/dri/") ? "char-drm" : "char-" + file_name(path);
    return std::ranges::any_of(allowed, [&](const std::string& entry) {
        return entry == path || system::matches_glob(group, entry) ||
               (entry.starts_with("char-nvidia") && path.starts_with("/dev/nvidia"));
    });
}

} // namespace

RULE("device-node-denied", Rank::context, Severity::warning, Blame::installation,
     "A GPU driver talks to the kernel through nodes under /dev, and this process may not open one. Usually the user "
     "is not in the group that owns it, or joined that group and has not logged in again.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        for (const DeviceNode* node : nodes_needed(facts, idle)) {
            if (node->denied.empty()) {
                continue;
            }
            Draft& draft = about_gpu(
                drafts, idle,
                fmt::format("This user may not open {}, so no driver can reach {}.", node->path, idle.name()));
            draft.finding.evidence.push_back(
                fmt::format("{}: {}. Its mode is {} and its group is {}, which this process {}.", node->path,
                            node->denied, node->mode, node->group, node->process_in_group ? "has" : "lacks"));
            if (!node->group_may_use || node->process_in_group) {
                draft.remedies = {
                    is_sandboxed(facts)
                        ? pass_into_sandbox(facts, idle)
                        : Remedy{"No group helps here: check the udev rule or the security policy for that node."}};
            } else if (node->user_in_group) {
                draft.remedies = {{"", {{RemedyStep::Kind::log_in_again, node->group}}}};
            } else {
                draft.remedies = {{"", {{RemedyStep::Kind::join_group, node->group}}}};
            }
        }
    }
}

RULE("device-node-missing", Rank::context, Severity::warning, Blame::installation,
     "The kernel drives a GPU, but a node under /dev that OpenCL needs is absent. A container or Flatpak has only the "
     "nodes that it was given. NVIDIA's /dev/nvidia-uvm is made on first use, which a sandbox cannot do.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        for (const DeviceNode* node : nodes_needed(facts, idle)) {
            const auto& modules = facts.report.machine.kernel_modules;
            if (node->exists ||
                (node->path == "/dev/nvidia-uvm" && !modules.contains("nvidia_uvm") && !is_sandboxed(facts))) {
                continue;
            }
            Draft& draft = about_gpu(drafts, idle,
                                     fmt::format("{} is absent, so no driver can reach {}.", node->path, idle.name()));
            if (is_sandboxed(facts)) {
                draft.remedies = {pass_into_sandbox(facts, idle)};
            } else if (idle.gpu.vendor == "nvidia") {
                draft.remedies = {
                    {"Have NVIDIA's tool make the nodes.", {as_administrator(facts, "nvidia-modprobe -u -c 0")}}};
            } else {
                draft.remedies = {{"Have udev make the nodes; if that fails, dmesg says why the kernel driver did not.",
                                   {as_administrator(facts, "udevadm trigger")}}};
            }
        }
    }
}

RULE("kernel-module-missing", Rank::context, Severity::warning, Blame::installation,
     "A vendor's OpenCL driver is installed, but the kernel module that it talks to is not driving the GPU. After a "
     "kernel upgrade the module may not have been rebuilt, or Secure Boot may refuse it. NVIDIA also needs "
     "nvidia_uvm.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        const std::string& bound = idle.gpu.kernel_driver;
        if (idle.driver == nullptr || idle.is_unsupported) {
            continue;
        }
        std::string module = includes(idle.support.modules, bound) ? "" : idle.support.modules.front();
        if (bound == "nvidia" && !facts.report.machine.kernel_modules.contains("nvidia_uvm") && !is_sandboxed(facts)) {
            module = "nvidia_uvm";
        }
        if (!module.empty()) {
            const bool taken = !bound.empty() && module != "nvidia_uvm";
            Draft& draft =
                about_gpu(drafts, idle,
                          fmt::format("{} needs the kernel module {} for {}, but {}.", driver_name(facts, *idle.driver),
                                      module, idle.name(), taken ? bound + " drives it" : "it is not loaded"));
            draft.remedies = {taken ? hand_over(facts, idle)
                                    : Remedy{"Load it. If that fails, dmesg says why.",
                                             {as_administrator(facts, "modprobe " + module)}}};
        }
    }
}

RULE(
    "gpu-unsupported", Rank::context, Severity::warning, Blame::installation,
    "The vendor's driver that is installed does not support this GPU, and another does. Intel's Gen8 to Gen11 need the "
    "legacy build, AMD's Polaris and older need Mesa, and NVIDIA's older GPUs need an older branch. Nothing is broken, "
    "and the driver may stay for other GPUs.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        const bool is_unpromised = idle.driver != nullptr && idle.support.support == VendorSupport::unlisted &&
                                   std::ranges::all_of(nodes_needed(facts, idle), [](const DeviceNode* node) {
                                       return node->exists && node->denied.empty();
                                   });
        if ((idle.is_unsupported || is_unpromised) && idle.driver->state != State::not_loaded) {
            about_gpu(drafts, idle,
                      fmt::format("{} {} support {}, which is {}.", driver_name(facts, *idle.driver),
                                  is_unpromised || idle.support.support == VendorSupport::legacy ? "probably does not"
                                                                                                 : "does not",
                                  idle.name(), idle.support.generation))
                .remedies = {driver_for(facts, idle.gpu, idle.support)};
        }
    }
}

RULE("gpu-switched-off", Rank::variable, Severity::warning, Blame::installation,
     "Mesa's Rusticl offers some GPUs and not this one. RUSTICL_ENABLE is a list, which has to name the driver of each "
     "GPU, such as iris,radeonsi on a laptop with two.") {
    const std::string wanted = rusticl_drivers(facts.report.machine);
    for (const IdleGpu& idle : idle_gpus(facts)) {
        if (idle.mesa != nullptr && !idle.mesa->devices.empty() && facts.variable("RUSTICL_ENABLE") != wanted) {
            Draft& draft = about_gpu(drafts, idle, fmt::format("RUSTICL_ENABLE does not switch on {}.", idle.name()));
            draft.only_if_verified = true;
            draft.remedies = {change_variables("Name the driver of every GPU in it.", {{"RUSTICL_ENABLE", wanted}},
                                               Goal::more_gpus, idle.mesa->bits)};
        }
    }
}

RULE("service-denies-device", Rank::context, Severity::error, Blame::installation,
     "The service that --pid named has a device policy, and its DeviceAllow list lacks a node of the GPU. The kernel "
     "then refuses it that node whatever its user and groups.") {
    for (const Gpu& gpu : facts.allowed_devices ? facts.report.machine.gpus : std::vector<Gpu>()) {
        Strings denied;
        for (const DeviceNode& node : facts.report.machine.nodes) {
            if (node.gpu == gpu.address && node.exists && !is_allowed(*facts.allowed_devices, node.path)) {
                denied.push_back(node.path);
            }
        }
        if (!denied.empty()) {
            Draft& draft = drafts.add("policy " + join(denied, " "),
                                      fmt::format("The service's device policy denies it {}.", listed(denied)));
            draft.finding.evidence = {
                "It allows " + (facts.allowed_devices->empty() ? "no device of note" : listed(*facts.allowed_devices)) +
                "."};
            draft.remedies = {{"", {{RemedyStep::Kind::allow_devices, join(denied, " "), gpu.vendor}}}};
        }
    }
}

RULE("kernel-module-mismatch", Rank::cause, Severity::warning, Blame::installation,
     "NVIDIA's libraries work only with the kernel module of exactly their version. They differ after an upgrade "
     "without a reboot, or when a container image brings libraries of its own.") {
    const auto& modules = facts.report.machine.kernel_modules;
    constexpr std::string_view stem = "libnvidia-opencl.so.";
    for (const Driver& driver : facts.report.drivers) {
        const std::string file = file_name(facts.details(driver).real_library);
        const std::string version = file.starts_with(stem) ? file.substr(stem.size()) : "";
        if (facts.is_failing(driver) && contains(version, ".") && modules.contains("nvidia") &&
            !modules.at("nvidia").empty() && modules.at("nvidia") != version) {
            Draft& draft = drafts.add(
                driver, fmt::format("NVIDIA's OpenCL library is version {}, but the loaded kernel module is {}.",
                                    version, modules.at("nvidia")));
            draft.finding.evidence = {"The library is " + facts.details(driver).real_library + ".", driver.error};
            draft.remedies = {{is_sandboxed(facts)
                                   ? "Remove NVIDIA's libraries from the image, so that it gets the host's."
                                   : "Reboot, so that the module of the installed driver is loaded."}};
        }
    }
}

RULE("gpu-without-driver", Rank::symptom, Severity::warning, Blame::installation,
     "The machine has a GPU, and no OpenCL driver for it is registered. The graphics driver alone does not provide "
     "OpenCL. It is only a note where a GPU of another vendor works.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        if (idle.driver != nullptr && idle.driver->devices.empty()) {
            continue;
        }
        Draft& draft = about_gpu(drafts, idle, fmt::format("No OpenCL driver offers {}.", idle.name()));
        if (std::ranges::any_of(facts.report.drivers, &Driver::has_gpu)) {
            draft.finding.severity = idle.driver != nullptr ? Severity::warning : Severity::note;
        }
        if (idle.driver != nullptr) {
            draft.remedies = {
                {fmt::format("{} serves another GPU here. dmesg may say why it leaves this one out; a newer "
                             "release of it may be needed.",
                             driver_name(facts, *idle.driver))}};
        } else if (facts.report.machine.sandbox == "flatpak") {
            draft.remedies = {{"A Flatpak cannot use the host's drivers. It needs a runtime extension that has one, or "
                               "run the program outside Flatpak."}};
        } else if (facts.report.machine.sandbox == "container" && idle.gpu.vendor == "nvidia") {
            draft.remedies = {pass_into_sandbox(facts, idle)};
        } else {
            draft.remedies = {driver_for(facts, idle.gpu, idle.support)};
        }
    }
}

} // namespace cldoctor
