#include "front/knowledge/gpu_support.hpp"

namespace cldoctor {
namespace {

bool is_within(unsigned long id, std::initializer_list<std::pair<unsigned, unsigned>> ranges) {
    return std::ranges::any_of(ranges, [&](const auto& range) { return id >= range.first && id <= range.second; });
}

/// From the tables of device ids in Intel's compute-runtime and in Beignet.
GpuSupport of_intel(unsigned long id) {
    GpuSupport gpu{"Intel", "", VendorSupport::supported, {"i915", "xe"}, "iris", "", 0x8086};
    const auto starts = [&](std::initializer_list<unsigned long> bytes) {
        return std::ranges::count(bytes, id >> 8) > 0;
    };
    if (id == 0x0a84 || starts({0x16, 0x19, 0x1a, 0x31, 0x3e, 0x45, 0x4e, 0x59, 0x5a, 0x8a, 0x98, 0x9b})) {
        gpu.generation = "Gen8 to Gen11";
        gpu.support = VendorSupport::legacy;
    } else if (starts({0x00, 0x01, 0x04, 0x0a, 0x0c, 0x0d, 0x0f, 0x22})) {
        gpu.generation = starts({0x22}) ? "Braswell" : "Gen7 or older";
        gpu.support = VendorSupport::never;
        gpu.rusticl.clear();
    } else if (starts({0x64, 0xe2, 0xb0, 0xfd, 0xd7, 0x67})) {
        gpu.generation = starts({0x64, 0xe2}) ? "Xe2" : "Xe3";
        gpu.modules = {"xe"};
    }
    return gpu;
}

/// From the kernel's table of device ids for amdgpu, and ROCm's list of supported GPUs.
GpuSupport of_amd(unsigned long id, const Gpu& seen) {
    GpuSupport gpu{"AMD", seen.target, VendorSupport::never, {"amdgpu"}, "radeonsi", "", 0x1002};
    if (seen.target.starts_with("gfx7") || is_within(id, {{0x1304, 0x131d},
                                                          {0x6600, 0x666f},
                                                          {0x6780, 0x67bf},
                                                          {0x6800, 0x683f},
                                                          {0x9830, 0x983f},
                                                          {0x9850, 0x985f}})) {
        gpu.generation = "GCN 1.0 or 1.1";
    } else if (seen.target.starts_with("gfx8") || is_within(id, {{0x67c0, 0x67ff},
                                                                 {0x6900, 0x699f},
                                                                 {0x6fdf, 0x6fdf},
                                                                 {0x7300, 0x730f},
                                                                 {0x9870, 0x9877},
                                                                 {0x98e4, 0x98e4}})) {
        gpu.generation = "gfx8, such as Polaris";
    } else if (seen.kernel_driver == "radeon") {
        gpu.generation = "older than GCN";
        gpu.rusticl = "r600";
    } else {
        const Strings listed{"",        "gfx908",  "gfx90a",  "gfx942",  "gfx950",
                             "gfx1030", "gfx1100", "gfx1101", "gfx1200", "gfx1201"};
        gpu.support = includes(listed, seen.target) ? VendorSupport::supported : VendorSupport::unlisted;
    }
    return gpu;
}

/// From the PCI id database.
GpuSupport of_nvidia(unsigned long id, const Gpu& seen) {
    GpuSupport gpu{"NVIDIA", "",    VendorSupport::legacy, {"nvidia"}, seen.kernel_driver == "nouveau" ? "nouveau" : "",
                   "",       0x10de};
    if (id >= 0x1e00 || id == 0x1af1) {
        gpu.support = VendorSupport::supported;
    } else if (id >= 0x1340) {
        std::tie(gpu.generation, gpu.branch) = std::pair("Maxwell, Pascal or Volta", "580");
    } else if (is_within(id, {{0x0fa0, 0x103f}, {0x1180, 0x11ff}, {0x1280, 0x130b}})) {
        std::tie(gpu.generation, gpu.branch) = std::pair("Kepler", "470");
    } else {
        std::tie(gpu.generation, gpu.branch) = std::pair("Fermi or older", "390");
    }
    return gpu;
}

std::optional<GpuSupport> of_a_board(const Gpu& seen) {
    const bool has_vendor_kernel = seen.kernel_driver == "mali" || seen.kernel_driver == "kgsl";
    const std::map<std::string, GpuSupport> by_vendor{
        {"arm", {"Mali", "", VendorSupport::never, {"mali"}, "panfrost", "", 0x13b5}},
        {"qualcomm", {"Adreno", "", VendorSupport::never, {"kgsl"}, "freedreno", "", 0x5143}},
        {"broadcom", {"VideoCore", "", VendorSupport::never, {}, "v3d", "", 0x14e4}},
        {"apple", {"Apple", "", VendorSupport::never, {}, "asahi", "", 0x106b}}};
    if (!by_vendor.contains(seen.vendor)) {
        return std::nullopt;
    }
    GpuSupport gpu = by_vendor.at(seen.vendor);
    if (has_vendor_kernel) {
        gpu.support = VendorSupport::supported;
        gpu.rusticl.clear();
    } else {
        gpu.generation = "driven by " + seen.kernel_driver;
    }
    return gpu;
}

} // namespace

std::optional<GpuSupport> support_of(const Gpu& gpu) {
    const unsigned long id = std::strtoul(gpu.device_id.c_str(), nullptr, 16);
    return gpu.vendor == "intel"    ? of_intel(id)
           : gpu.vendor == "amd"    ? of_amd(id, gpu)
           : gpu.vendor == "nvidia" ? of_nvidia(id, gpu)
                                    : of_a_board(gpu);
}

std::string rusticl_drivers(const Machine& machine) {
    // The variable replaces the defaults of Mesa's build, so every GPU has to be named.
    const auto set = machine.variables.find("RUSTICL_ENABLE");
    Strings names = set != machine.variables.end() ? split(set->second, ",") : Strings();
    for (const Gpu& gpu : machine.gpus) {
        if (const auto support = support_of(gpu); support && !support->rusticl.empty()) {
            add_once(names, support->rusticl);
        }
    }
    return join(names, ",");
}

} // namespace cldoctor
