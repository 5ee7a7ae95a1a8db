// What to install for a GPU. "Probably" marks what was not confirmed in a vendor's or a distribution's own pages.

#include "front/remedies/gpu_packages.hpp"

#include <fmt/core.h>

namespace cldoctor {
namespace {

Remedy with_variable(Remedy remedy, const std::string& name, const std::string& value) {
    remedy.steps.emplace_back(RemedyStep::Kind::set_variable, name, value);
    return remedy;
}

Remedy mesa_for(const Facts& facts, const GpuSupport& support, const std::string& why) {
    const Packages mesa{"mesa-opencl-icd", "mesa-libOpenCL", "opencl-mesa", "Mesa-libRusticlOpenCL"};
    if (is_older_than(facts, "debian", 13) && support.rusticl != "iris") {
        return support.vendor_name == "AMD" ? install(facts,
                                                      why + "Install Mesa's driver. In this release it is Clover, with "
                                                            "only OpenCL 1.1; a newer Mesa does better.",
                                                      mesa)
                                            : Remedy{why + "Mesa's Rusticl serves it, but this release's Mesa is "
                                                           "probably too old. Upgrade, or use a newer Mesa."};
    }
    const bool is_doubtful = support.rusticl == "r600" || support.rusticl == "v3d";
    return with_variable(install(facts,
                                 why + "Install Mesa's Rusticl, and switch it on" +
                                     (is_doubtful ? "; its support for this GPU is probably experimental." : "."),
                                 mesa),
                         "RUSTICL_ENABLE", rusticl_drivers(facts.report.machine));
}

Remedy for_intel(const Facts& facts, const GpuSupport& support) {
    const Machine& machine = facts.report.machine;
    if (support.support == VendorSupport::never) {
        return {"Only Beignet ever served it, and distributions have dropped that. Use a driver for the CPU, such as "
                "PoCL."};
    }
    const bool is_legacy = support.support == VendorSupport::legacy;
    const bool has_old_runtime = is_older_than(facts, "debian", 13) || is_older_than(facts, "ubuntu", 25);
    if (support.modules.front() == "xe" && has_old_runtime) {
        return {"This release's intel-opencl-icd is older than the GPU. Install Intel's own packages of its "
                "compute-runtime."};
    }
    if (machine.distribution == "debian" && !has_old_runtime) {
        return mesa_for(facts, support,
                        fmt::format("Debian no longer has Intel's driver; Intel offers it as {}, or you can use Mesa. ",
                                    is_legacy ? "intel-opencl-icd-legacy1" : "intel-opencl-icd"));
    }
    if (!is_legacy || has_old_runtime) {
        return install(facts, "Install Intel's driver.",
                       {"intel-opencl-icd", "intel-opencl", "intel-compute-runtime", "intel-opencl"});
    }
    if (machine.distribution == "ubuntu" && !is_older_than(facts, "ubuntu", 25.10)) {
        return install(facts, "Install the legacy build of Intel's driver.", {"intel-opencl-icd-legacy"});
    }
    return mesa_for(
        facts, support,
        machine.family == "arch"
            ? "The legacy build of Intel's driver is probably in the AUR, as intel-compute-runtime-legacy. Or: "
            : "It needs the legacy1 build of Intel's driver, from Intel. Or: ");
}

Remedy for_amd(const Facts& facts, const Gpu& gpu, const GpuSupport& support) {
    const Machine& machine = facts.report.machine;
    if (support.support == VendorSupport::never) {
        return mesa_for(facts, support,
                        support.generation.starts_with("gfx8")
                            ? "ROCm dropped it in 6.0, and one such card stops ROCm 7 for all cards. "
                            : "");
    }
    if (support.support == VendorSupport::unlisted) {
        return mesa_for(facts, support, fmt::format("ROCm does not promise to support {}. ", gpu.target));
    }
    const bool has_rocm = machine.family != "suse" && !is_older_than(facts, "debian", 13) &&
                          !is_older_than(facts, "ubuntu", 25.10) &&
                          (machine.family != "debian" || !machine.release.empty());
    return has_rocm ? install(facts, "Install AMD's driver, ROCm.",
                              {"rocm-opencl-icd", "rocm-opencl", "rocm-opencl-runtime"})
                    : mesa_for(facts, support, "");
}

Remedy for_nvidia(const Facts& facts, const GpuSupport& support) {
    const Machine& machine = facts.report.machine;
    const std::string& branch = support.branch;
    const std::string why = branch.empty()
                                ? ""
                                : fmt::format("Its last driver is probably that of the {} branch{}. ", branch,
                                              branch == "580" ? ", with the closed kernel module" : "");
    const std::string text = why + "Install NVIDIA's driver, which includes OpenCL.";
    if (branch == "390" ||
        (branch == "470" && machine.distribution == "debian" && !is_older_than(facts, "debian", 13))) {
        return {why + "This release has no package of that, so use a driver for the CPU, such as PoCL."};
    }
    if (machine.distribution == "ubuntu") {
        // The libraries must have the version of the kernel module.
        const std::string loaded = machine.kernel_modules.contains("nvidia") ? machine.kernel_modules.at("nvidia") : "";
        const std::string major = loaded.substr(0, loaded.find_first_not_of("0123456789"));
        return major.empty() ? Remedy{text, {as_administrator(facts, "ubuntu-drivers install")}}
                             : install(facts, text, {"libnvidia-compute-" + major});
    }
    if (machine.family == "arch" && !branch.empty()) {
        return {fmt::format("{}It is probably in the AUR, as opencl-nvidia-{}xx.", why, branch)};
    }
    const std::string origin = machine.family == "debian"   ? " It is in non-free."
                               : machine.family == "fedora" ? " It is in RPM Fusion."
                                                            : "";
    return install(facts, text + origin,
                   {branch == "470" ? "nvidia-tesla-470-opencl-icd" : "nvidia-opencl-icd",
                    "xorg-x11-drv-nvidia" + (branch.empty() ? "" : "-" + branch + "xx") + "-cuda", "opencl-nvidia",
                    branch == "470" ? "nvidia-computeG05" : "nvidia-compute-G06"});
}

} // namespace

Remedy driver_for(const Facts& facts, const Gpu& gpu, const GpuSupport& support) {
    if (gpu.vendor == "intel") {
        return for_intel(facts, support);
    }
    if (gpu.vendor == "amd") {
        return for_amd(facts, gpu, support);
    }
    if (gpu.vendor == "nvidia") {
        return for_nvidia(facts, support);
    }
    return support.rusticl.empty()
               ? Remedy{fmt::format(
                     "This kernel has the vendor's own driver, so install {} from the makers of the board.",
                     gpu.vendor == "arm" ? "Arm's libmali" : "Qualcomm's OpenCL library")}
               : mesa_for(facts, support, "");
}

} // namespace cldoctor
