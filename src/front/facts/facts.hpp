#pragma once

// The facts that rules read. Nothing here touches the machine, so a case can be made up in a test.

#include <functional>

#include "front/inventory/load_trace.hpp"
#include "front/inventory/registrations.hpp"
#include "model/report.hpp"
#include "system/binary.hpp"

namespace cldoctor {

namespace trace {
struct DeviceFaults;
struct Facts;
struct Profiled;
} // namespace trace
namespace verify {
struct Results;
}

/// What was found out about one driver beyond its survey.
struct DriverDetails {
    std::optional<Survey> in_cxx_program; ///< With the system's C++ library loaded first.
    std::optional<Survey> fully_bound;    ///< With every import bound at once.
    LoadTrace trace;                      ///< Of whichever load or basic step failed.
    std::map<std::string, system::Binary> files;
    std::map<std::string, Strings> copies; ///< Other files of a name.
    Variables packages;                    ///< By path.
    std::string real_library;              ///< The library's path with links resolved.
    Strings cache_variables;               ///< Those that this driver might take a folder from.
    Strings unwritable_folders;            ///< Each as "FOLDER, which VARIABLE names".
    system::VariableChanges cure;          ///< The least change of variables that makes it work.

    [[nodiscard]] Strings copies_of(const std::string& name_or_path) const;
    [[nodiscard]] std::string package_of(const std::string& path) const;
};

/// Drivers that work alone and not together.
struct DriverConflict {
    int bits = 0;
    Strings drivers;
    std::optional<std::string> victim; ///< The one that goes missing, where the process lives.
    Survey listing;
};

/// Layers with which programs fail, and without which they work.
struct BrokenLayers {
    Strings libraries;
    std::string symptom; ///< Such as "crashes (SIGSEGV) in clCreateContext".
    std::optional<std::string> call;
    Strings evidence;
};

struct Facts {
    Report report;
    std::vector<ProbeInfo> probes;
    std::map<std::pair<int, std::string>, DriverDetails> driver_details;
    /// By word size: what the loader in use lists without the registrations that kill or hang it.
    std::map<int, Survey> calm_listings;
    bool loader_would_hang = false; ///< The loader in use was not asked, since it would load what is known to hang.
    std::vector<DriverConflict> clashes;
    std::map<std::string, bool> path_exists; ///< For each path that a loader variable or a layer names.
    std::optional<bool> has_unversioned_loader;
    Strings writable_places; ///< Loaders' folders in which this user may add a file.
    Strings vendor_folders;  ///< The places where loaders look that are folders.
    std::optional<BrokenLayers> broken_layers;
    std::string loader_package;
    std::string temporary_folder;
    std::optional<std::string> device_filter;
    std::shared_ptr<const trace::Facts> trace; ///< Only after a program was traced. A bundle gets an empty one.
    std::shared_ptr<const verify::Results> verified;
    std::shared_ptr<const trace::Profiled> profiled;
    std::shared_ptr<const trace::DeviceFaults> device_faults; ///< Under `sanitize` and `verify`.
    bool is_bundle_empty = false;                             ///< `verify` was given a bundle that holds no launch.
    /// The machine as a traced program saw it, with only the findings that cost a device.
    std::shared_ptr<const Report> program_view;
    bool only_lost_devices = false;
    std::optional<Strings> allowed_devices; ///< The DeviceAllow list of a service that has a device policy.
    std::function<bool(const std::string& package)> is_installed = [](const std::string&) { return false; };
    std::map<std::string, Strings> application_settings; ///< The lines of each known application's settings file.

    [[nodiscard]] const DriverDetails& details(const Driver& driver) const;
    [[nodiscard]] const ProbeInfo& probe(const std::string& id) const;
    [[nodiscard]] const Driver* driver(int bits, const std::string& id) const;
    [[nodiscard]] std::optional<std::string> variable(const std::string& name) const;

    /// The loader that programs of the main word size get. It may be missing.
    [[nodiscard]] const Loader& loader() const;
    [[nodiscard]] Lookup lookup() const { return lookup_of(loader(), report.machine.variables); }

    /// There a loader reads the registry, so a worker cannot be given other registrations.
    [[nodiscard]] bool is_windows() const { return report.machine.family == "windows"; }
    [[nodiscard]] bool is_behind_wine(const Driver& driver) const {
        const Loader* const in_use = report.loader_in_use(driver.bits);
        return driver.reached_through && in_use != nullptr && in_use->family == LoaderFamily::wine;
    }

    /// Whether the loader in use was seen to leave out a driver that has platforms.
    [[nodiscard]] bool is_dropped(const Driver& driver) const;
    /// Whether a registration that the loader in use reads, and reads rightly, names it.
    [[nodiscard]] bool is_loaded(const Driver& driver) const;
    /// Whether a program of the main word size can get any device.
    [[nodiscard]] bool has_usable_device() const;
    /// The first basic step that fails on a device of this driver.
    [[nodiscard]] const Result* failed_basic_step(const Driver& driver) const;
    /// Whether it has no device, or fails a basic step.
    [[nodiscard]] bool is_failing(const Driver& driver) const;
    [[nodiscard]] bool is_selected(const Device& device) const;
};

/// The file or name that a dynamic linker's message starts with.
std::string subject_of_error(const std::string& error);

} // namespace cldoctor
