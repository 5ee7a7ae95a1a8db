#include <fmt/core.h>

#include "front/judging/bundle.hpp"
#include "front/launches/reproducers/source.hpp"
#include "front/launches/statements.hpp"

namespace cldoctor::verify {
namespace {

/// The reproducer cannot tell a busy driver from one that hangs.
constexpr double reproducer_timeout = 120;

std::map<std::size_t, Strings> output_checks(const Conclusion& conclusion, const SavedLaunch& named) {
    std::map<std::size_t, Strings> checks;
    for (std::size_t index = 0; index < conclusion.launch.arguments.size() && !named.answers.empty(); ++index) {
        if (const LaunchArgument& argument = conclusion.launch.arguments[index]; argument.read_back) {
            const kernel_model::Layout& layout = conclusion.comparison.elements_of(index).layout;
            const std::string file = c_string(named.answers.front().outputs.at(checks.size()));
            Strings& lines = checks[index] = {fmt::format("const void* expected{} = load({});", index, file)};
            for (const auto& [offset, type] : layout.fields) {
                lines.push_back(fmt::format("DO(expect_output({0}, output, expected{0}, {1}, {2}, {3}, {4}, '{5}'));",
                                            index, argument.bytes.size(), layout.size, offset, size_of(type),
                                            is_real(type) ? 'f' : 'u'));
            }
        }
    }
    return checks;
}

std::string reproducer_for(const Conclusion& conclusion, const SavedLaunch& named, const Implementation& own) {
    const auto& probe = conclusion.probe;
    const auto checks = probe ? std::map<std::size_t, Strings>() : output_checks(conclusion, named);
    const std::vector<SourceLine> lines{{join(
        probe ? compiler::statements_of(*probe) : compiler::launch_statements(conclusion.launch, named.launch, checks),
        "\n")}};
    const bool is_build = conclusion.launch.kernel.empty();
    const ProbeInfo about{.claim = probe            ? "The device gets " + probe->construct + " right"
                                   : is_build       ? "The program builds"
                                   : checks.empty() ? "The kernel runs"
                                                    : "The kernel gives what " + named.answers.front().by + " gave"};
    const std::string outcome = fmt::format("The {} {}", is_build ? "build" : "kernel", conclusion.observation);
    return assemble_program(lines,
                            {about, own.driver->platform_of(*own.device), *own.device, outcome, reproducer_timeout});
}

} // namespace

void for_each_stored_text(SavedLaunch& saved,
                          const std::function<void(std::string&, const std::string&, bool)>& visit) {
    Launch& launch = saved.launch;
    const char* const suffix = launch.form == ProgramForm::source ? "cl"
                               : launch.form == ProgramForm::il   ? "spv"
                                                                  : "bin";
    const bool is_source = launch.form == ProgramForm::source;
    visit(launch.source, fmt::format("program.{}", suffix), is_source);
    for (std::size_t index = 0; index < launch.other_units.size(); ++index) {
        visit(launch.other_units[index].source, fmt::format("unit-{}.{}", index + 2, suffix), is_source);
    }
    for (auto& [name, text] : launch.headers) {
        visit(text, "headers/" + name, true);
    }
    std::vector<std::size_t> read_back;
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        if (LaunchArgument& argument = launch.arguments[index]; !argument.bytes.empty()) {
            visit(argument.bytes, fmt::format("argument-{}.bin", index), false);
            if (argument.read_back) {
                read_back.push_back(index);
            }
        }
    }
    for (std::size_t answer = 0; answer < saved.answers.size(); ++answer) {
        Strings& outputs = saved.answers[answer].outputs;
        for (std::size_t output = 0; output < outputs.size(); ++output) {
            visit(
                outputs[output],
                fmt::format("answer-{}-argument-{}.bin", answer + 1, output < read_back.size() ? read_back[output] : 0),
                false);
        }
    }
}

Files files_of(const Conclusion& conclusion, const Implementation& own) {
    SavedLaunch saved{.device = own.device->name + ", " + own.device->driver_version,
                      .family = own.family,
                      .verdict = name_of(conclusion.outcome),
                      .has_one_result = conclusion.has_one_result,
                      .launch = conclusion.launch,
                      .parameters = conclusion.parameters};
    for (const Answer& answer : conclusion.answers) {
        saved.answers.push_back({answer.by, answer.family, answer.is_independent(), answer.outcome.outputs});
    }
    Files files;
    for_each_stored_text(saved, [&](std::string& text, const std::string& name, bool is_source) {
        // Answers that agree share a file. A header must keep its name.
        const auto same = std::ranges::find(files, text, &Files::value_type::second);
        const bool is_shared = name.starts_with("answer-") && same != files.end();
        if (!is_shared) {
            saved.files[name] = record_of(text, is_source);
            files[name] = std::move(text);
        }
        text = is_shared ? same->first : name;
    });
    files[launch_file] = json_text(saved);
    // What a kernel with undefined behaviour does on a device proves nothing, whether it passes or fails.
    const bool is_undefined =
        conclusion.outcome == KernelOutcome::application_fault && !conclusion.launch.kernel.empty();
    if (!is_undefined && !conclusion.comparison.ignores_values()) {
        files[reproducer_file] = reproducer_for(conclusion, saved, own);
    }
    return files;
}

} // namespace cldoctor::verify
