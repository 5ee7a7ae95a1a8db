#include "front/inventory/machine.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/core.h>

#include "system/files.hpp"
#include "system/host.hpp"

namespace cldoctor {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& path) {
    const std::string text = system::read_start(path, 4096);
    return text.substr(0, text.find('\n'));
}

std::string link_name(const fs::path& link) {
    std::error_code ignored;
    return fs::read_symlink(link, ignored).filename().string();
}

void read_distribution(const fs::path& root, Machine& machine) {
    Variables release;
    for (const std::string& line : split(system::read_start(root / "etc/os-release", 16384), "\r\n")) {
        if (const auto equals = line.find('='); equals != std::string::npos) {
            release[line.substr(0, equals)] =
                boost::algorithm::trim_copy_if(line.substr(equals + 1), [](char c) { return c == '"' || c == '\''; });
        }
    }
    machine.system = release["PRETTY_NAME"].empty() ? "Linux" : release["PRETTY_NAME"];
    const Variables families{{"debian", "debian"}, {"ubuntu", "debian"}, {"fedora", "fedora"}, {"rhel", "fedora"},
                             {"arch", "arch"},     {"suse", "suse"},     {"opensuse", "suse"}};
    const Strings ids = split(release["ID"] + " " + release["ID_LIKE"], " ");
    for (const std::string& id : ids) {
        if (families.contains(id)) {
            machine.family = families.at(id);
        }
    }
    machine.distribution = includes(ids, "ubuntu") ? "ubuntu" : includes(ids, "debian") ? "debian" : release["ID"];
    // A derivative has a number of its own, and names the release that it is made from.
    const Variables releases{{"bullseye", "11"},  {"bookworm", "12"},    {"trixie", "13"},
                             {"focal", "20.04"},  {"jammy", "22.04"},    {"noble", "24.04"},
                             {"plucky", "25.04"}, {"questing", "25.10"}, {"resolute", "26.04"}};
    machine.release = release["ID"] == machine.distribution ? release["VERSION_ID"] : "";
    for (const char* key : {"VERSION_CODENAME", "DEBIAN_CODENAME", "UBUNTU_CODENAME"}) {
        machine.release = releases.contains(release[key]) ? releases.at(release[key]) : machine.release;
    }
}

void read_sandbox(const fs::path& root, Machine& machine) {
    const auto has = [&](const char* path) { return system::path_exists(root / path); };
    for (const auto& [marker, engine] : {std::pair{".dockerenv", "docker"},
                                         {"run/.containerenv", "podman"},
                                         {"run/secrets/kubernetes.io", "kubernetes"},
                                         {".singularity.d", "apptainer"}}) {
        // A WSL2 distribution that was imported from an image still has the image's marker.
        machine.container = has(marker) && !has("run/WSL") ? engine : machine.container;
    }
    const std::string kernel = first_line(root / "proc/sys/kernel/osrelease");
    machine.kernel = kernel.empty() ? machine.kernel : "Linux " + kernel;
    if (has(".flatpak-info")) {
        machine.sandbox = "flatpak";
    } else if (has("meta/snap.yaml")) {
        machine.sandbox = "snap";
    } else if (!machine.container.empty()) {
        machine.sandbox = "container";
    } else if (has("dev/dxg") || boost::algorithm::icontains(kernel, "microsoft")) {
        machine.sandbox = "wsl2";
    }
}

void add_node(const fs::path& root, const std::string& path, const std::string& gpu, Machine& machine) {
    if (std::ranges::none_of(machine.nodes,
                             [&](const DeviceNode& node) { return node.path == "/" + path && node.gpu == gpu; })) {
        DeviceNode node = system::inspect_node((root / path).string());
        node.path = "/" + path;
        node.gpu = gpu;
        machine.nodes.push_back(node);
    }
}

/// The nodes that OpenCL on this GPU needs, present or not.
void add_nodes_of(const fs::path& root, const fs::path& device, const Gpu& gpu, Machine& machine) {
    if (gpu.kernel_driver == "nvidia") {
        add_node(root, "dev/nvidiactl", gpu.address, machine);
        add_node(root, "dev/nvidia-uvm", gpu.address, machine);
        const Strings about =
            split(system::read_start(root / "proc/driver/nvidia/gpus" / gpu.address / "information", 4096), " \t\n");
        const auto minor = std::ranges::find(about, "Minor:");
        const std::string own = about.end() - minor >= 2 ? plain_file_name(minor[1]) : "[0-9]*";
        for (const std::string& node : system::paths_matching((root / "dev/nvidia").string() + own)) {
            add_node(root, "dev/" + file_name(node), gpu.address, machine);
        }
        return;
    }
    for (const std::string& entry : system::entries_of(device / "drm")) {
        if (file_name(entry).starts_with("renderD")) {
            add_node(root, "dev/dri/" + file_name(entry), gpu.address, machine);
        }
    }
    if (gpu.kernel_driver == "amdgpu") {
        add_node(root, "dev/kfd", gpu.address, machine);
    }
}

/// The name of an AMD GPU's instruction set, from the kernel's node that has the same render node.
std::string target_of(const fs::path& root, const fs::path& device) {
    for (const fs::path node : system::entries_of(root / "sys/class/kfd/kfd/topology/nodes")) {
        const Strings words = split(system::read_start(node / "properties", 8192), " \n");
        const auto value_of = [&](const char* key) {
            const auto found = std::ranges::find(words, key);
            return words.end() - found >= 2 ? std::strtoul(found[1].c_str(), nullptr, 10) : 0;
        };
        if (const auto version = value_of("gfx_target_version");
            version != 0 &&
            system::path_exists(device / "drm" / fmt::format("renderD{}", value_of("drm_render_minor")))) {
            return fmt::format("gfx{}{}{:x}", version / 10000, version / 100 % 100, version % 100);
        }
    }
    return "";
}

/// Those of ARM boards are known by their kernel driver or, with a vendor's own kernel, only by their node.
void read_built_in_gpus(const fs::path& root, Machine& machine) {
    const Variables vendors{{"panfrost", "arm"},     {"panthor", "arm"},      {"msm", "qualcomm"},
                            {"msm_dpu", "qualcomm"}, {"msm_mdp", "qualcomm"}, {"adreno", "qualcomm"},
                            {"v3d", "broadcom"},     {"asahi", "apple"}};
    for (const fs::path render : system::paths_matching((root / "sys/class/drm/renderD*").string())) {
        if (const std::string driver = link_name(render / "device/driver"); vendors.contains(driver)) {
            machine.gpus.push_back({render.filename().string(), vendors.at(driver), "", driver});
            add_node(root, "dev/dri/" + machine.gpus.back().address, machine.gpus.back().address, machine);
        }
    }
    for (const Gpu& gpu : {Gpu{"mali0", "arm", "", "mali"}, Gpu{"kgsl-3d0", "qualcomm", "", "kgsl"}}) {
        if (system::path_exists(root / "dev" / gpu.address)) {
            machine.gpus.push_back(gpu);
            add_node(root, "dev/" + gpu.address, gpu.address, machine);
        }
    }
}

void read_gpus(const fs::path& root, Machine& machine) {
    const Variables vendors{{"0x10de", "nvidia"}, {"0x1002", "amd"}, {"0x8086", "intel"}};
    Strings devices = system::entries_of(root / "sys/bus/pci/devices");
    std::ranges::sort(devices);
    for (const fs::path device : devices) {
        const std::string kind = first_line(device / "class");
        const std::string vendor = first_line(device / "vendor");
        // AMD's data-centre cards are "processing accelerators" and not display controllers.
        if (kind.starts_with("0x03") || (kind.starts_with("0x12") && vendor == "0x1002")) {
            machine.gpus.push_back({device.filename().string(), vendors.contains(vendor) ? vendors.at(vendor) : vendor,
                                    first_line(device / "device"), link_name(device / "driver"),
                                    target_of(root, device)});
            add_nodes_of(root, device, machine.gpus.back(), machine);
        }
    }
}

void read_kernel_modules(const fs::path& root, Machine& machine) {
    for (const char* name : {"nvidia", "nvidia_uvm", "nouveau", "amdgpu", "radeon", "i915", "xe"}) {
        if (const fs::path module = root / "sys/module" / name; system::path_exists(module)) {
            machine.kernel_modules[name] = first_line(module / "version");
        }
    }
    // Containers that hide /sys/module still show this.
    for (const std::string& word : split(first_line(root / "proc/driver/nvidia/version"), " ")) {
        if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string::npos) {
            machine.kernel_modules["nvidia"] = word;
            break;
        }
    }
}

} // namespace

Machine describe_machine(const fs::path& root) {
    Machine machine;
    const system::Kernel kernel = system::running_kernel();
    machine.kernel = kernel.release;
    machine.architecture = kernel.architecture;
    machine.privileged = system::is_privileged();
    read_sandbox(root, machine);
    read_distribution(root, machine);
    read_gpus(root, machine);
    read_built_in_gpus(root, machine);
    read_kernel_modules(root, machine);
    return machine;
}

} // namespace cldoctor
