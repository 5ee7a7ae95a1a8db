#include "front/kernel_model/clang.hpp"

#include <fstream>

#include <fmt/core.h>

#include "system/process.hpp"
#include "system/terminal.hpp"
#include "text/pattern.hpp"

namespace cldoctor::kernel_model {
namespace {

constexpr int oldest_clang = 14;
constexpr int newest_clang_looked_for = 40;
constexpr std::size_t largest_clang_output = std::size_t{256} << 20;
constexpr int usual_clang_seconds = 60;

/// The message may quote the user's names, but the source's line is private.
std::string first_error(const std::string& output) {
    static const Pattern error(R"(error: ([^\r\n]*))");
    const std::size_t start = std::min(output.find("error: "), output.size());
    const Strings found = error.search(output.substr(start, 200));
    return found.empty() ? "it gave no reason" : found[1];
}

int clang_seconds() {
    const long given = std::strtol(system::variable("CLDOCTOR_CLANG_SECONDS").value_or("").c_str(), nullptr, 10);
    return given > 0 && given < 1000000 ? static_cast<int>(given) : usual_clang_seconds;
}

} // namespace

Path require_clang() {
    const auto named = system::variable("CLDOCTOR_CLANG");
    auto found = system::find_program(named.value_or("clang"));
    for (int version = newest_clang_looked_for; !found && !named && version >= oldest_clang; --version) {
        found = system::find_program(fmt::format("clang-{}", version));
    }
    if (!found) {
        throw NoModel(NoModel::Cause::no_clang, named ? "CLDOCTOR_CLANG names no program" : "Clang is not installed");
    }
    return std::filesystem::absolute(*found);
}

void ClangFolder::write(const std::string& name, const std::string& text) const {
    if (folder_.path().empty() ||
        !(std::ofstream(folder_.path() / Path(name), std::ios::binary) << text << std::flush)) {
        throw NoModel(NoModel::Cause::other, "the temporary folder has no room for the source");
    }
}

std::string ClangFolder::run_clang(Strings arguments) const {
    using enum NoModel::Cause;
    const Path program = require_clang();
    arguments.insert(arguments.begin(), {"-x", "cl", "-Wno-everything", "-fno-crash-diagnostics",
                                         "-fno-color-diagnostics", "-fno-caret-diagnostics"});
    std::optional<system::Child> child;
    try {
        // The variables that suit a driver may hand Clang that driver's LLVM.
        child.emplace(system::Command{.program = program,
                                      .arguments = std::move(arguments),
                                      .variables = {{"LD_LIBRARY_PATH", std::nullopt},
                                                    {"LD_PRELOAD", std::nullopt},
                                                    {"CPATH", std::nullopt},
                                                    {"C_INCLUDE_PATH", std::nullopt}},
                                      .output_limit = 2 * largest_clang_output,
                                      .folder = folder_.path().string(),
                                      .dies_with_caller = true});
    } catch (const std::system_error& error) {
        throw NoModel(other, fmt::format("Clang cannot be started: {}", error.code().message()));
    }
    const int seconds = clang_seconds();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
    std::optional<system::Exit> exit;
    while (!(exit = child->wait(std::chrono::milliseconds(2)))) {
        if (child->output().size() > largest_clang_output) {
            throw NoModel(other, fmt::format("its syntax tree takes over {}", size_text(largest_clang_output)));
        }
        if (system::interruption() != 0) {
            throw NoModel(other, "the run was interrupted");
        }
        if (std::chrono::steady_clock::now() > deadline) {
            throw NoModel(other, fmt::format("Clang did not finish in {} s", seconds));
        }
    }
    if (!exit->signal.empty() || (exit->status != 0 && exit->status != 1)) {
        throw NoModel(other, fmt::format("Clang crashed ({})",
                                         exit->signal.empty() ? fmt::format("status {}", exit->status) : exit->signal));
    }
    if (exit->status != 0) {
        throw NoModel(refused, "Clang refuses the source: " + first_error(child->output()));
    }
    return child->output();
}

} // namespace cldoctor::kernel_model
