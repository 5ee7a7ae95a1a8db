// The right driver for each GPU, on each distribution.

#include "support/captured_machine.hpp"

namespace cldoctor::testing {
namespace {

const Variables releases{
    {"debian 12", "ID=debian\nVERSION_ID=12\n"},
    {"debian 13", "ID=debian\nVERSION_ID=\"13\"\n"},
    {"mint", "ID=linuxmint\r\nID_LIKE=\"ubuntu debian\"\r\nVERSION_ID=22\r\nUBUNTU_CODENAME=noble\r\n"},
    {"ubuntu 25.10", "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"25.10\"\n"},
    {"fedora", "ID=fedora\nVERSION_ID=42\n"},
    {"rocky", "ID=rocky\nID_LIKE=\"rhel centos fedora\"\n"},
    {"arch", "ID=manjaro\nID_LIKE=arch\n"},
    {"suse", "ID=opensuse-tumbleweed\nID_LIKE=\"opensuse suse\"\n"}};

std::string advice_of(const Finding& finding) {
    return finding.fix.text + "\n" + join(finding.fix.commands, "\n") + "\n";
}

/// "8086:5916 i915", or "1002:73bf amdgpu 100300" with the kernel's gfx_target_version.
void lay_out(const CapturedMachine& machine, const std::string& gpu, int slot = 1) {
    const Strings words = split(gpu, ": ");
    const std::string minor = std::to_string(127 + slot);
    machine.gpu("0x" + words[0], words.size() > 2 ? words[2] : "", words[1], slot);
    for (const std::string& node : Strings{"dri/renderD" + minor, "kfd", "nvidiactl", "nvidia0", "nvidia-uvm"}) {
        machine.file("dev/" + node);
    }
    machine.file("sys/module/nvidia_uvm/refcnt");
    if (words.size() > 3) {
        machine.file("sys/class/kfd/kfd/topology/nodes/" + minor + "/properties",
                     "simd_count 64\ngfx_target_version " + words[3] + "\ndrm_render_minor " + minor + "\n");
    }
}

} // namespace

TEST_CASE("gpu drivers: each generation gets a driver that has it, from a package that exists") {
    // clang-format off
    const auto [release, gpu, advice] = GENERATE(table<std::string, std::string, std::string>({
        {"debian 12", "8086:0412 i915", "Only Beignet"},
        {"debian 12", "8086:22b0 i915", "Only Beignet"},
        {"debian 12", "8086:5916 i915", "apt install intel-opencl-icd\n"},
        {"debian 13", "8086:0a84 i915", "intel-opencl-icd-legacy1"},
        {"mint", "8086:3e9b i915", "apt install intel-opencl-icd\n"},
        {"ubuntu 25.10", "8086:8a52 i915", "apt install intel-opencl-icd-legacy\n"},
        {"fedora", "8086:1912 i915", "dnf install mesa-libOpenCL\nexport RUSTICL_ENABLE=iris"},
        {"arch", "8086:9bc4 i915", "intel-compute-runtime-legacy"},
        {"debian 13", "8086:56a0 i915", "apt install mesa-opencl-icd\nexport RUSTICL_ENABLE=iris"},
        {"fedora", "8086:46a6 i915", "dnf install intel-opencl\n"},
        {"arch", "8086:e20b xe", "pacman -S intel-compute-runtime\n"},
        {"suse", "8086:b080 xe", "zypper install intel-opencl\n"},
        {"mint", "8086:64a0 xe", "older than the GPU"},
        {"arch", "1002:68b8 radeon", "pacman -S opencl-mesa\nexport RUSTICL_ENABLE=r600"},
        {"debian 13", "1002:6810 radeon", "RUSTICL_ENABLE=radeonsi"},
        {"suse", "1002:67b1 amdgpu", "zypper install Mesa-libRusticlOpenCL\nexport RUSTICL_ENABLE=radeonsi"},
        {"fedora", "1002:67df amdgpu 80003", "ROCm dropped it in 6.0"},
        {"debian 12", "1002:67df amdgpu", "Clover, with only OpenCL 1.1"},
        {"debian 13", "1002:1638 amdgpu 90012", "does not promise to support gfx90c"},
        {"debian 13", "1002:740f amdgpu 90010", "apt install rocm-opencl-icd\n"},
        {"ubuntu 25.10", "1002:744c amdgpu 110000", "apt install rocm-opencl-icd\n"},
        {"mint", "1002:73bf amdgpu 100300", "apt install mesa-opencl-icd\n"},
        {"rocky", "1002:73bf amdgpu 100300", "dnf install rocm-opencl\n"},
        {"arch", "1002:7550 amdgpu 120001", "pacman -S rocm-opencl-runtime\n"},
        {"debian 12", "10de:1080", "390 branch"},
        {"debian 12", "10de:1187", "apt install nvidia-tesla-470-opencl-icd\n"},
        {"debian 13", "10de:128b", "has no package"},
        {"suse", "10de:0fc6", "G05"},
        {"fedora", "10de:1b80", "dnf install xorg-x11-drv-nvidia-580xx-cuda\n"},
        {"arch", "10de:13c2", "closed kernel module. It is probably in the AUR, as opencl-nvidia-580xx"},
        {"debian 13", "10de:2503", "apt install nvidia-opencl-icd\n"},
        {"mint", "10de:2503", "ubuntu-drivers install"},
        {"fedora", "10de:1e04", "dnf install xorg-x11-drv-nvidia-cuda\n"},
        {"arch", "10de:1af1", "pacman -S opencl-nvidia\n"},
        {"suse", "10de:2684", "zypper install nvidia-compute-G06\n"},
    }));
    // clang-format on
    const CapturedMachine machine;
    machine.file("etc/os-release", releases.at(release));
    lay_out(machine, gpu);
    const std::string given = advice_of(only_finding(machine.facts(""), "gpu-without-driver"));
    CAPTURE(release, gpu, given);
    CHECK(contains(given, advice));
}

TEST_CASE("gpu drivers: those that are not on PCI are seen") {
    const auto [driver, advice] = GENERATE(table<std::string, std::string>({{"panfrost", "RUSTICL_ENABLE=panfrost"},
                                                                            {"panthor", "RUSTICL_ENABLE=panfrost"},
                                                                            {"msm", "RUSTICL_ENABLE=freedreno"},
                                                                            {"v3d", "RUSTICL_ENABLE=v3d"},
                                                                            {"asahi", "RUSTICL_ENABLE=asahi"},
                                                                            {"dev/mali0", "libmali"},
                                                                            {"dev/kgsl-3d0", "Qualcomm's"}}));
    const CapturedMachine machine;
    machine.file("etc/os-release", releases.at("debian 13"));
    driver.starts_with("dev/") ? machine.file(driver) : machine.built_in_gpu(driver);
    CHECK(contains(advice_of(only_finding(machine.facts(""), "gpu-without-driver")), advice));
    if (driver == "panthor") {
        CHECK(contains(only_finding(machine.facts("libmali.so.1"), "gpu-unsupported").summary, "driven by panthor"));
    }
}

TEST_CASE("gpu drivers: a vendor's driver that lacks the GPU is not switched off, and no display is put at risk") {
    const auto [gpu, library, advice] = GENERATE(table<std::string, std::string, std::string>({
        {"8086:5916 i915", "libigdrcl.so", "intel-opencl-icd-legacy"},
        {"1002:67df amdgpu 80003", "libamdocl64.so", "mesa-opencl-icd"},
        {"1002:6810 radeon", "libamdocl64.so", "RUSTICL_ENABLE=radeonsi"},
        {"1002:73ff amdgpu 100302", "libamdocl64.so", "gfx1032"},
        {"10de:1b80", "libnvidia-opencl.so.590.44", "580 branch"},
    }));
    const CapturedMachine machine;
    machine.file("etc/os-release", releases.at("ubuntu 25.10"));
    lay_out(machine, gpu);
    Facts facts = machine.facts(library);
    facts.driver_details[{64, "vendor"}].real_library = library;
    const std::string given = advice_of(only_finding(facts, "gpu-unsupported"));
    CAPTURE(given);
    CHECK(contains(given, advice));
    CHECK_FALSE((contains(given, ".disabled") || contains(given, "blacklist")));
}

TEST_CASE("gpu drivers: kernel modules are named rightly, and nouveau leaves the initramfs too") {
    const CapturedMachine machine;
    SECTION("xe") {
        lay_out(machine, "8086:e20b");
        CHECK(only_finding(machine.facts("libigdrcl.so"), "kernel-module-missing").fix.commands ==
              Strings{"sudo modprobe xe"});
    }
    SECTION("nouveau") {
        lay_out(machine, "10de:2503 nouveau");
        const Finding finding = only_finding(machine.facts("libnvidia-opencl.so.1"), "kernel-module-missing");
        CHECK(finding.fix.commands.back() == "sudo update-initramfs -u");
    }
}

TEST_CASE("gpu drivers: a working GPU does not hide a second of its vendor, except where GPUs are rationed") {
    const CapturedMachine machine;
    lay_out(machine, "1002:67df amdgpu 80003");
    lay_out(machine, "1002:744c amdgpu 110000", 2);
    Facts facts = machine.facts("libamdocl64.so", State::ok);
    const auto summaries = [&] {
        Strings all;
        std::ranges::transform(find_faults(facts, {}), std::back_inserter(all), &Finding::summary);
        return join(all, "\n");
    };
    CHECK(summaries() ==
          "libamdocl64.so does not support the AMD GPU at 0000:01:00.0, which is gfx8, such as Polaris.");
    facts.report.drivers[0].devices[0].properties = {
        {"CL_DEVICE_TOPOLOGY_AMD", PropertyValue::of_text("0000:01:00.0")}};
    CHECK(summaries() == "No OpenCL driver offers the AMD GPU at 0000:02:00.0.");
    facts.report.machine.variables["ROCR_VISIBLE_DEVICES"] = "0";
    CHECK(summaries().empty());
}

TEST_CASE("gpu drivers: a hybrid machine gets a list for Rusticl, and nothing is installed twice") {
    const CapturedMachine machine;
    machine.file("etc/os-release", releases.at("arch"));
    lay_out(machine, "8086:9bc4 i915");
    lay_out(machine, "1002:67df amdgpu", 2);
    Facts facts = machine.facts("libRusticlOpenCL.so.1", State::ok);
    facts.report.drivers[0].devices[0].name = "Mesa Intel(R) UHD Graphics";
    facts.report.machine.variables["RUSTICL_ENABLE"] = "iris";
    Diagnosis tried;
    tried.report.findings = find_faults(facts, [](const Trial& trial) { return trial.goal == Goal::more_gpus; });
    CHECK(tried.problems() == Strings{"gpu-switched-off"});
    CHECK(tried.finding("gpu-switched-off").fix.commands == Strings{"export RUSTICL_ENABLE=iris,radeonsi"});
    facts.is_installed = [](const std::string& package) { return package == "opencl-mesa"; };
    const std::string advice = advice_of(find_faults(facts, [](const Trial&) { return false; }).at(0));
    CHECK(contains(advice, "is installed already"));
    CHECK_FALSE(contains(advice, "pacman"));
}

TEST_CASE("gpu drivers: a service is given groups and devices in its unit") {
    const CapturedMachine machine;
    lay_out(machine, "8086:46a6 i915");
    Facts facts = machine.facts("libigdrcl.so", State::ok);
    facts.report.process = {.unit = "jellyfin.service"};
    facts.allowed_devices = Strings{"char-drm"};
    CHECK(find_faults(facts, {}).empty());
    facts.allowed_devices = Strings{"/dev/fuse"};
    CHECK(contains(only_finding(facts, "service-denies-device").fix.text, "DeviceAllow=/dev/dri/renderD128 rw"));
    facts = machine.facts("libigdrcl.so");
    facts.report.process = {.unit = "jellyfin.service"};
    facts.report.machine.nodes.at(0) = {
        "/dev/dri/renderD128", "0000:01:00.0", true, "Permission denied", "render", "0660", true};
    CHECK(contains(only_finding(facts, "device-node-denied").fix.text, "SupplementaryGroups=render"));
}

} // namespace cldoctor::testing
