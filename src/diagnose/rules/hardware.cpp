// GPUs that the system has and OpenCL does not offer.

#include <boost/algorithm/string/predicate.hpp>

#include "diagnose/evidence.hpp"
#include "diagnose/rule.hpp"

namespace cldoctor {
namespace {

struct Vendor {
    std::string key;
    std::string name;
    unsigned id;
    Strings libraries; ///< Parts of the file names of its own drivers.
    Packages packages;
};

const std::vector<Vendor>& gpu_vendors() {
    static const std::vector<Vendor> table{
        {"nvidia", "NVIDIA", 0x10de, {"nvidia"}, {"nvidia-opencl-icd", "xorg-x11-drv-nvidia-cuda", "opencl-nvidia"}},
        {"amd", "AMD", 0x1002, {"amdocl"}, {"mesa-opencl-icd", "rocm-opencl", "rocm-opencl-runtime"}},
        {"intel", "Intel", 0x8086, {"igdrcl"}, {"intel-opencl-icd", "intel-compute-runtime", "intel-compute-runtime"}},
    };
    return table;
}

/// A GPU of a known vendor for which no driver lists a device.
struct IdleGpu {
    const Gpu& gpu;
    const Vendor& vendor;
    const Driver* driver; ///< The vendor's driver, if it is registered.

    [[nodiscard]] std::string name() const { return fmt::format("the {} GPU at {}", vendor.name, gpu.address); }
};

std::vector<IdleGpu> idle_gpus(const Facts& facts) {
    std::vector<IdleGpu> idle;
    for (const Gpu& gpu : facts.report.machine.gpus) {
        const auto vendor = std::ranges::find(gpu_vendors(), gpu.vendor, &Vendor::key);
        if (vendor == gpu_vendors().end() || gpu.kernel_driver == "vfio-pci" || facts.report.interrupted) {
            continue;
        }
        const Driver* own = nullptr;
        bool offered = false;
        for (const Driver& driver : facts.report.drivers) {
            const bool is_vendors = std::ranges::any_of(vendor->libraries, [&](const std::string& part) {
                return boost::algorithm::icontains(file_name(driver.library), part);
            });
            own = is_vendors && driver.bits == facts.report.main_bits() ? &driver : own;
            offered = offered || std::ranges::any_of(driver.devices, [&](const Device& device) {
                          return device.type == "gpu" &&
                                 (is_vendors || property_value(device.properties, "CL_DEVICE_VENDOR_ID").text() ==
                                                    std::to_string(vendor->id));
                      });
        }
        // With a folder chosen by hand, other GPUs are not what the user asked about.
        if (!offered && (own != nullptr || (facts.lookup().variable.empty() && !facts.device_filter))) {
            idle.push_back({gpu, *vendor, own});
        }
    }
    return idle;
}

Draft& about_gpu(Drafts& drafts, const IdleGpu& idle, std::string summary) {
    Draft& draft = idle.driver != nullptr ? drafts.add(*idle.driver, std::move(summary))
                                          : drafts.add("gpu " + idle.vendor.key, std::move(summary));
    draft.costs_device = true;
    draft.finding.evidence = {fmt::format("PCI device {} ({}), kernel driver: {}.", idle.gpu.address,
                                          idle.gpu.device_id,
                                          idle.gpu.kernel_driver.empty() ? "none" : idle.gpu.kernel_driver)};
    return draft;
}

/// Whether some registered driver would have used the GPU's nodes. Mesa's serve several vendors.
bool is_wanted(const Facts& facts, const IdleGpu& idle) {
    return idle.driver != nullptr ||
           (idle.vendor.key != "nvidia" && std::ranges::any_of(facts.report.drivers, [](const Driver& driver) {
                return contains(driver.library, "Rusticl") || contains(driver.library, "MesaOpenCL");
            }));
}

std::vector<const DeviceNode*> nodes_needed(const Facts& facts, const IdleGpu& idle) {
    std::vector<const DeviceNode*> nodes;
    for (const DeviceNode& node : facts.report.machine.nodes) {
        if (node.gpu == idle.gpu.address && is_wanted(facts, idle) &&
            (node.path != "/dev/kfd" || idle.driver != nullptr)) {
            nodes.push_back(&node);
        }
    }
    return nodes;
}

Remedy pass_into_sandbox(const Facts& facts, const IdleGpu& idle) {
    Strings nodes;
    std::ranges::transform(nodes_needed(facts, idle), std::back_inserter(nodes), &DeviceNode::path);
    return {"", {{RemedyStep::Kind::allow_devices, join(nodes, " "), idle.vendor.key}}};
}

bool is_sandboxed(const Facts& facts) {
    return facts.report.machine.sandbox == "container" || facts.report.machine.sandbox == "flatpak";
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
            } else if (idle.vendor.key == "nvidia") {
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
        const Variables wanted{{"nvidia", "nvidia"}, {"amd", "amdgpu"}, {"intel", "i915"}};
        std::string module = bound == wanted.at(idle.vendor.key) || bound == "xe" ? "" : wanted.at(idle.vendor.key);
        if (bound == "nvidia" && !facts.report.machine.kernel_modules.contains("nvidia_uvm") && !is_sandboxed(facts)) {
            module = "nvidia_uvm";
        }
        if (idle.driver != nullptr && !module.empty()) {
            const bool taken = !bound.empty() && module != "nvidia_uvm";
            Draft& draft =
                about_gpu(drafts, idle,
                          fmt::format("{} needs the kernel module {} for {}, but {}.", driver_name(facts, *idle.driver),
                                      module, idle.name(), taken ? bound + " drives it" : "it is not loaded"));
            draft.remedies = {
                taken ? Remedy{fmt::format(
                            "Keep {} from loading, with a blacklist line under /etc/modprobe.d, and reboot.", bound)}
                      : Remedy{"Load it. If that fails, dmesg says why.",
                               {as_administrator(facts, "modprobe " + module)}}};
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
     "OpenCL. It is only a note where another GPU works.") {
    for (const IdleGpu& idle : idle_gpus(facts)) {
        if (idle.driver != nullptr) {
            continue;
        }
        Draft& draft = about_gpu(drafts, idle, fmt::format("No OpenCL driver offers {}.", idle.name()));
        if (std::ranges::any_of(facts.report.drivers, &Driver::has_gpu)) {
            draft.finding.severity = Severity::note;
        }
        if (facts.report.machine.sandbox == "flatpak") {
            draft.remedies = {{"A Flatpak cannot use the host's drivers. It needs a runtime extension that has one, or "
                               "run the program outside Flatpak."}};
        } else if (is_sandboxed(facts) && idle.vendor.key == "nvidia") {
            draft.remedies = {pass_into_sandbox(facts, idle)};
        } else if (facts.report.machine.system.starts_with("Ubuntu") && idle.vendor.key == "nvidia") {
            draft.remedies = {{"Install NVIDIA's driver, which includes OpenCL.",
                               {as_administrator(facts, "ubuntu-drivers install")}}};
        } else {
            draft.remedies = {install(facts, fmt::format("Install an OpenCL driver for {} GPUs.", idle.vendor.name),
                                      idle.vendor.packages)};
        }
    }
}

} // namespace cldoctor
