#pragma once

#include <filesystem>

#include "support/catch.hpp"
#include "system/files.hpp"
#include "json/reading.hpp"

namespace cldoctor::testing {

namespace fs = std::filesystem;

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

struct Diagnosis : Outcome {
    Report report;

    /// The ids of the errors and warnings.
    [[nodiscard]] Strings problems() const;
    /// The one finding with this id; the test fails if there is not exactly one.
    [[nodiscard]] const Finding& finding(const std::string& id) const;
    [[nodiscard]] const Result& result(const std::string& probe, const std::string& device, int bits = 64) const;
    [[nodiscard]] const Driver& driver(const std::string& id, int bits = 64) const;
};

/// A private installation: its own vendors, home and temporary folders, and an environment of its own.
class Sandbox {
public:
    Sandbox();

    [[nodiscard]] std::string path(const std::string& name) const { return (folder_.path() / name).string(); }
    std::string write(const std::string& name, const std::string& content) const;
    std::string copy(const std::string& from, const std::string& name) const;

    /// Writes vendors/NAME.icd, and returns its path.
    std::string add(const std::string& name, const std::string& library) const;
    /// Registers a copy of the test driver as libNAME.so, and returns the copy's path.
    std::string add_faulty(const std::string& name, const std::string& plan, int bits = 64) const;

    /// Runs a shell script. `cldoctor` is on its PATH.
    [[nodiscard]] Outcome shell(const std::string& script) const;
    /// Runs cldoctor, and checks its report against the schema.
    [[nodiscard]] Diagnosis run(const std::string& arguments = "") const;
    /// The same with only the basic probes, for tests of the installation.
    [[nodiscard]] Diagnosis run_basics(const std::string& arguments = "") const;

    /// Expects the fix to be verified, pastes it, and expects a clean run. Later runs keep its effect.
    void follow(const Finding& finding);

    /// From now on scripts have no privileges and see only the system's libraries and programs, and this folder's etc/
    /// as /etc. They can also be kept from seeing some files.
    void isolate(const Strings& hidden = {});

    Variables variables;

private:
    system::ScratchFolder folder_;
    std::string pasted_;
    std::string wrapper_;
};

inline const std::string strict_warnings = "-Wall -Wextra -Wpedantic -Werror";
/// Builds repro.c, with no warning allowed.
inline const std::string build_strictly = "cc " + strict_warnings + " repro.c -lOpenCL";

/// Goes before a command. The sanitizers of GCC 12 cannot cope with the address randomisation of newer kernels.
inline const std::string without_address_randomisation = "$(setarch -R true 2>/dev/null && echo setarch -R) ";

std::string fixture(const std::string& name);
std::string built(const std::string& name);

/// A library from Debian's multiarch folder.
std::string system_library(const std::string& name);

/// Whether a path that a test needs exists. If not, the test is reported as skipped; under CI=true it fails.
bool available(const std::string& path);
bool can_isolate();

/// Keeps count, across test processes, of the findings that tests have looked for and got.
void note_fired(const Finding& finding);
bool has_fired(const std::string& id);

bool mentions(const Finding& finding, const std::string& text);

/// What a report has that the published schema rules out or does not describe.
Strings schema_violations(const std::string& report);

} // namespace cldoctor::testing
