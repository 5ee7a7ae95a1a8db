#include "front/launches/reproducers/source.hpp"

#include <cmath>
#include <set>

#include <boost/algorithm/string.hpp>
#include <fmt/core.h>

#include "text/embedded.hpp"

namespace cldoctor {
namespace {

/// The sections of the prelude that the program needs. A section uses only those above it.
std::string prelude_for(std::string program) {
    Strings sections;
    const std::string_view of_kernels = embedded_file("prelude_kernels.c");
    const std::string all = std::string(embedded_file("prelude.c")).append(of_kernels.substr(of_kernels.find("\n//@")));
    boost::iter_split(sections, all, boost::first_finder("\n//@"));
    std::string prelude;
    for (std::size_t index = sections.size(); index-- > 1;) {
        const std::size_t start = sections[index].find('\n');
        const Strings names = split(sections[index].substr(0, start), " ");
        const auto is_used = [&](const std::string& name) {
            return contains(program, name + "(") || contains(program, name + ",") ||
                   contains(program, "struct " + name);
        };
        if (names.empty() || std::ranges::any_of(names, is_used)) {
            prelude.insert(0, sections[index].substr(start));
            program += sections[index];
        }
    }
    return prelude;
}

std::string statements(const std::vector<SourceLine>& lines) {
    std::set<int> read;
    for (const SourceLine& line : lines) {
        read.insert(line.reads.begin(), line.reads.end());
    }
    std::string text;
    std::string ending;
    for (const SourceLine& line : lines) {
        ending = line.ending.value_or(ending);
        if (!line.optional || &line == &lines.back() ||
            std::ranges::any_of(line.fills, [&](int slot) { return read.contains(slot); })) {
            text += line.text + "\n";
        }
    }
    std::string indented;
    std::size_t depth = 1;
    for (const std::string& line : split(text + ending, "\n")) {
        depth -= line == "}" || line == "};" ? 1 : 0;
        indented += std::string(4 * depth, ' ') + line + "\n";
        depth += line.ends_with('{') ? 1 : 0;
    }
    return indented + (depth > 1 ? "    }\n" : "");
}

std::string declarations(const std::vector<SourceLine>& lines) {
    std::string text;
    std::map<std::string, int> arrays;
    for (const SourceLine& line : lines) {
        for (const std::string& declaration : line.declarations) {
            text += declaration + "\n";
        }
        for (const auto& [array, length] : line.arrays) {
            arrays[array] = length;
        }
    }
    for (const auto& [array, length] : arrays) {
        text += fmt::format("{}[{}];\n", array, length);
    }
    return text;
}

/// As a string, text can neither end the comment nor continue it on the next line.
std::string comment(const std::string& label, const std::string& text) {
    return fmt::format("// {:<9} {}\n", label, c_string(text));
}

} // namespace

std::string assemble_program(const std::vector<SourceLine>& lines, const ReproducerSubject& subject) {
    const Device& device = subject.device;
    const std::string program =
        declarations(lines) +
        fmt::format("\nint main(int argc, char** argv) {{\n    begin(argc > 1 ? argv[1] : NULL, {}, {}, {}, {}, {});\n",
                    c_string(subject.platform.name), c_string(device.name), c_string(device.driver_version),
                    device.index, std::lround(std::max(subject.timeout, 5.0))) +
        (subject.pace.is_slow()
             ? fmt::format("    patience_ms += {:.0f};\n", 2000 * (subject.pace.callback + subject.pace.command))
             : "") +
        statements(lines) +
        "    printf(\"Passed.\\n\");\n    (void)fflush(stdout);\n    doing = NULL;\n    return 0;\n}\n";
    const bool is_probe = !subject.probe.id.empty();
    return (is_probe ? fmt::format("// The calls of cldoctor's probe {}.\n", subject.probe.id)
                     : "// A launch that cldoctor verify saved. Run it in this folder, whose files it reads.\n") +
           comment("Claim", subject.probe.claim) + (is_probe ? comment("Section", subject.probe.rule) : "") +
           comment("Device", device.name) + comment("Driver", device.driver_version) +
           comment("There", subject.outcome) + "//\n// cc repro.c -lOpenCL && ./a.out [PART OF A DEVICE'S NAME]\n" +
           (is_probe
                ? "// It exits with 0 if the driver is correct. Sizes that came from the device's limits are those "
                  "of that device.\n"
                : "// It exits with 0 if the claim holds. launch.json has the verdict on whose fault it is.\n") +
           prelude_for(program) + "\n" + program;
}

} // namespace cldoctor
