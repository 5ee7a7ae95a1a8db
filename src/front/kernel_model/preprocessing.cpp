#include "front/kernel_model/preprocessing.hpp"

#include <fmt/core.h>

#include "front/kernel_model/clang.hpp"
#include "opencl/build_options.hpp"
#include "text/pattern.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

/// A value without names means the same to every compiler. The numbers behind CLK_ do not.
std::string definition_of(const std::string& name, const std::string& value) {
    const bool is_plain = !name.starts_with("CLK_") && std::ranges::none_of(tokens_in(value), is_name);
    return fmt::format("-D{}={}", name, is_plain ? value : name);
}

/// Turns Clang's line markers into #line, and leaves out what drivers could not take.
std::string portable_text(const std::string& output) {
    std::string text;
    for (const Tokens& line : token_lines(output)) {
        const std::string_view directive = directive_of(line);
        if (line.size() > 2 && !directive.empty() && !is_name(directive)) {
            if (!line[2].starts_with("\"<")) {
                const std::string_view path = line[2].substr(1, line[2].size() - 2);
                text += fmt::format("#line {} \"{}\"\n", directive,
                                    plain_file_name(std::string(path.substr(path.find_last_of("/\\") + 1))));
            }
            continue;
        }
        // Clang leaves macros in pragmas unexpanded.
        const bool has_macro = directive == "pragma" && line.size() > 3 &&
                               (line[2] == "unroll" || (line[2] == "clang" && line[3] == "loop")) &&
                               std::any_of(line.begin() + 3, line.end(), is_name);
        text.append(has_macro ? "" : text_of(line)).append("\n");
    }
    return text;
}

} // namespace

std::string unit_name(std::size_t unit) { return unit == 0 ? "input.cl" : fmt::format("unit-{}.cl", unit + 1); }

std::string given_file_name(const Launch& launch, const std::string& file) {
    static const Pattern numbered(R"((u\d+-)*\d+-(given_)?)");
    return launch.headers.contains(file) ? file.substr(numbered.search(file + "0-")[0].size()) : file;
}

bool asks_about_device(const DeviceMacros& macros) {
    return std::ranges::any_of(macros, [](const auto& macro) {
        return macro.second || macro.first.starts_with("__") || macro.first.starts_with("cl_") ||
               macro.first.starts_with("cles_") || macro.first.starts_with("FP_FAST_");
    });
}

Strings language_arguments(const std::string& options, const compiler::DeviceClaims& claims) {
    std::string language = compiler::language_option(claims.language);
    Strings arguments{"-target", claims.address_bits == 32 ? "spir" : "spir64"};
    for (const std::string& word : option_words(options)) {
        if (word.starts_with("-cl-std=CLC") || word.starts_with("-cl-std=clc")) {
            throw NoModel(NoModel::Cause::other, "it is written in C++ for OpenCL");
        }
        if (word.starts_with("-cl-std=")) {
            language = word.starts_with("-cl-std=CL3.") ? "-cl-std=CL3.0" : word;
        } else if (word == "-cl-single-precision-constant") {
            arguments.push_back(word);
        }
    }
    arguments.push_back(language);
    return arguments;
}

Launch preprocessed(const Launch& launch, const compiler::DeviceClaims& claims, const DeviceMacros& macros) {
    const ClangFolder folder;
    for (const auto& [name, header] : launch.headers) {
        folder.write(name, header);
    }
    Launch result = launch;
    result.headers.clear();
    std::size_t unit = 0;
    Launch::for_each_unit(result, [&](std::string& source, std::string& options) {
        const std::string file = unit_name(unit++);
        folder.write(file, source);
        const SortedOptions sorted = sorted_options(options);
        Strings arguments = language_arguments(options, claims);
        arguments.insert(arguments.end(), {"-E", "-undef", "-cl-no-stdinc", "-nostdinc", "-I."});
        for (const auto& [name, value] : macros) {
            arguments.push_back("-U" + name);
            if (value) {
                arguments.push_back(definition_of(name, *value));
            }
        }
        arguments.insert(arguments.end(), sorted.macros.begin(), sorted.macros.end());
        // Clang takes a lone "-" after -I for an option.
        std::ranges::copy_if(sorted.folders, std::back_inserter(arguments),
                             [](const std::string& word) { return word != "-I-"; });
        arguments.push_back(file);
        source = portable_text(folder.run_clang(arguments));
        options = join(sorted.others, " ");
    });
    return result;
}

} // namespace cldoctor::kernel_model
