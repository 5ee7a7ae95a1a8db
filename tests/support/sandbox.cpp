#include "support/sandbox.hpp"

#include <fstream>
#include <iostream>

#include <sys/wait.h>

#include <fmt/core.h>

#include "render/render.hpp"

namespace cldoctor::testing {
namespace {

constexpr std::size_t largest_output = std::size_t{32} << 20;

bool skip_without(const std::string& what) {
    const char* ci = std::getenv("CI");
    if (ci != nullptr && std::string(ci) == "true") {
        FAIL("CI needs " << what);
    }
    std::cout << "Skipping this test: it needs " << what << "\n";
    return false;
}

} // namespace

Strings Diagnosis::problems() const {
    Strings ids;
    for (const Finding& each : report.findings) {
        if (each.severity != Severity::note) {
            ids.push_back(each.id);
            note_fired(each);
        }
    }
    return ids;
}

const Finding& Diagnosis::finding(const std::string& id) const {
    INFO(id << " in:\n" << render_text(report, {}));
    REQUIRE(std::ranges::count(report.findings, id, &Finding::id) == 1);
    const Finding& found = *std::ranges::find(report.findings, id, &Finding::id);
    note_fired(found);
    return found;
}

const Result& Diagnosis::result(const std::string& probe, const std::string& device, int bits) const {
    const auto found = std::ranges::find_if(report.results, [&](const Result& each) {
        return each.probe == probe && each.device == device && each.bits == bits;
    });
    INFO(probe << " on " << device << " in:\n" << render_text(report, {}));
    REQUIRE(found != report.results.end());
    return *found;
}

const Driver& Diagnosis::driver(const std::string& id, int bits) const {
    const auto found =
        std::ranges::find_if(report.drivers, [&](const Driver& each) { return each.id == id && each.bits == bits; });
    INFO(id << " in:\n" << render_text(report, {}));
    REQUIRE(found != report.drivers.end());
    return *found;
}

Sandbox::Sandbox() {
    for (const char* name : {"vendors", "home", "tmp", "lib", "etc"}) {
        fs::create_directory(path(name));
    }
    // The kernel cache is shared, since most tests do not depend on its being cold.
    variables = {{"PATH", built("bin") + ":/usr/bin:/bin"},
                 {"HOME", path("home")},
                 {"TMPDIR", path("tmp")},
                 {"XDG_CACHE_HOME", built("test-cache")},
                 {"OCL_ICD_VENDORS", path("vendors/")}};
    fs::create_directories(built("test-cache"));
}

std::string Sandbox::write(const std::string& name, const std::string& content) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
}

std::string Sandbox::copy(const std::string& from, const std::string& name) const {
    fs::create_directories(fs::path(path(name)).parent_path());
    fs::copy_file(from, path(name), fs::copy_options::overwrite_existing);
    return path(name);
}

std::string Sandbox::add(const std::string& name, const std::string& library) const {
    return write("vendors/" + name + ".icd", library + "\n");
}

std::string Sandbox::add_faulty(const std::string& name, const std::string& plan, int bits) const {
    const std::string file = fmt::format("lib{}/lib{}.so", bits == 32 ? "32" : "", name);
    write(file + ".plan", plan + "\n");
    add(name + (bits == 32 ? "32" : ""), copy(fixture(bits == 32 ? "32/driver.so" : "driver.so"), file));
    return path(file);
}

Outcome Sandbox::shell(const std::string& script) const {
    std::string command = "cd " + shell_word(path("")) + " && " + wrapper_ + "env -i";
    for (const auto& [name, value] : variables) {
        command += " " + shell_word(name + "=" + value);
    }
    command += " bash -c " + shell_word(pasted_ + script) + " </dev/null >stdout 2>stderr";
    const int status = std::system(command.c_str()); // NOLINT(cert-env33-c): a user's shell is the point
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, system::read_start(path("stdout"), largest_output),
            system::read_start(path("stderr"))};
}

Diagnosis Sandbox::run(const std::string& arguments) const {
    fs::remove(path("report.json"));
    Diagnosis diagnosis{shell("cldoctor -o report.json " + arguments), {}};
    const std::string text = system::read_start(path("report.json"), largest_output);
    INFO(diagnosis.err);
    REQUIRE_FALSE(text.empty());
    CHECK(schema_violations(text) == Strings{});
    diagnosis.report = parse_report(text);
    return diagnosis;
}

Diagnosis Sandbox::run_basics(const std::string& arguments) const {
    return run("--probe 'context.*' --probe memory.round-trip " + arguments);
}

void Sandbox::follow(const Finding& finding) {
    INFO(finding.summary << "\n" << finding.fix.text << "\n" << join(finding.fix.commands, "\n"));
    REQUIRE(finding.fix.verified);
    for (const std::string& command : finding.fix.commands) {
        if (command.starts_with("export ") || command.starts_with("unset ")) {
            pasted_ += command + "\n";
        } else {
            REQUIRE(shell(command).status == 0);
        }
    }
    const Diagnosis after = run_basics("--fail-on warning");
    INFO(after.out);
    CHECK(after.problems() == Strings{});
    CHECK(after.status == 0);
}

void Sandbox::isolate(const Strings& hidden) {
    copy("/etc/os-release", "etc/os-release");
    wrapper_ = "bwrap --cap-drop ALL --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/sbin /sbin --symlink "
               "usr/lib /lib --symlink usr/lib64 /lib64 --symlink usr/lib32 /lib32 --tmpfs /usr/local --proc /proc "
               "--dev /dev --ro-bind /sys /sys --tmpfs /sys/bus/pci --tmpfs /tmp ";
    wrapper_ += fmt::format("--bind {0} {0} --bind {1} {1} --bind {2} /etc ", shell_word(built("")),
                            shell_word(path("")), shell_word(path("etc")));
    if (hidden.empty()) {
        return;
    }
    // A folder of links stands in for the system's, without the hidden files.
    const std::string libraries = folder_of(system_library("libc.so.6"));
    fs::create_directory(path("system"));
    for (const std::string& entry : system::entries_of(libraries)) {
        if (std::ranges::none_of(
                hidden, [&](const std::string& glob) { return system::matches_glob(file_name(entry), glob); })) {
            const bool is_link = fs::is_symlink(entry);
            fs::create_symlink(is_link ? fs::read_symlink(entry) : fs::path("/hidden") / file_name(entry),
                               path("system/" + file_name(entry)));
        }
    }
    wrapper_ += fmt::format("--ro-bind {0} /hidden --ro-bind {1} {0} ", libraries, shell_word(path("system")));
}

std::string built(const std::string& name) { return BUILD_FOLDER "/" + name; }

std::string fixture(const std::string& name) { return built("fixtures/" + name); }

std::string system_library(const std::string& name) { return "/usr/lib/" MULTIARCH "/" + name; }

bool available(const std::string& path) { return system::path_exists(path) || skip_without(path); }

bool can_isolate() {
    return Sandbox().shell("bwrap --ro-bind / / --proc /proc true").status == 0 ||
           skip_without("bubblewrap, and permission to make namespaces");
}

void note_fired(const Finding& finding) {
    fs::create_directories(built("fired"));
    const std::ofstream mark(built("fired/" + finding.id));
}

bool has_fired(const std::string& id) { return fs::exists(built("fired/" + id)); }

bool mentions(const Finding& finding, const std::string& text) {
    return contains(finding.summary + "\n" + join(finding.evidence, "\n"), text);
}

} // namespace cldoctor::testing
