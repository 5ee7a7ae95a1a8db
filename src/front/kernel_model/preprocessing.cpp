#include "front/kernel_model/preprocessing.hpp"

#include <set>

#include <fmt/core.h>

#include "front/kernel_model/clang.hpp"
#include "opencl/build_options.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

constexpr std::size_t room_for_a_macro = 256;

/// The -D and -I options, each as one word, and the other options.
struct SortedOptions {
    Strings macros;
    Strings folders;
    Strings others;
};

SortedOptions sorted_options(const std::string& options) {
    SortedOptions sorted;
    const Strings words = option_words(options);
    for (std::size_t index = 0; index < words.size(); ++index) {
        std::string word = words[index];
        if (!word.starts_with("-D") && !word.starts_with("-I")) {
            sorted.others.push_back(word);
            continue;
        }
        word += word.size() == 2 && index + 1 < words.size() ? words[++index] : "";
        // Quotes that keep words together are no part of a macro's value, unless a backslash guards them.
        std::string bare;
        for (std::size_t at = 0; at < word.size(); ++at) {
            if (word.compare(at, 2, "\\\"") == 0) {
                bare += word[++at];
            } else if (word[at] != '"') {
                bare += word[at];
            }
        }
        if (bare.size() > 2) {
            (bare.starts_with("-D") ? sorted.macros : sorted.folders).push_back(bare);
        }
    }
    return sorted;
}

/// These belong to the preprocessor or the language, and are the same everywhere.
bool is_built_in(std::string_view name) {
    static const Strings names = split("defined __LINE__ __FILE__ __COUNTER__ __DATE__ __TIME__ __TIMESTAMP__ "
                                       "__VA_ARGS__ __VA_OPT__ __FUNCTION__ __PRETTY_FUNCTION__ _Pragma true false",
                                       " ");
    return includes(names, name) || name.starts_with("__has_") || name.starts_with("__is_");
}

/// Outside conditions, only these can be the device's: `__global` and `__attribute__` are not.
bool looks_like_device_macro(std::string_view name) {
    return (name.size() > 2 && name.starts_with("__") && std::isupper(static_cast<unsigned char>(name[2])) != 0) ||
           name.starts_with("__opencl_c_") || name.starts_with("FP_FAST_") || name.starts_with("FP_ILOGB") ||
           name.starts_with("CL_VERSION_") || name.starts_with("CL_DEVICE_");
}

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

Strings names_to_ask(const Launch& launch) {
    Strings texts;
    Launch::for_each_unit(launch, [&](const std::string& source, const std::string& options) {
        texts.push_back(source);
        for (std::string macro : sorted_options(options).macros) {
            std::ranges::replace(macro, '=', ' ');
            texts.push_back("#define " + macro.substr(2));
        }
    });
    for (const auto& [name, header] : launch.headers) {
        texts.push_back(header);
    }
    Tokens open;
    std::multimap<std::string_view, std::string_view> expands_to;
    std::set<std::string_view> names;
    for (const std::string& text : texts) {
        for (const Tokens& line : token_lines(text)) {
            const std::string_view directive = directive_of(line);
            for (std::size_t at = directive.empty() ? 0 : 2; at < line.size() && directive != "include"; ++at) {
                const bool is_in_condition = directive.starts_with("if") || directive.starts_with("elif");
                if (is_in_condition ? is_name(line[at]) : looks_like_device_macro(line[at])) {
                    open.push_back(line[at]);
                } else if (is_name(line[at]) && directive == "define" && at > 2) {
                    expands_to.emplace(line[2], line[at]);
                }
            }
        }
    }
    while (!open.empty()) {
        const std::string_view name = open.back();
        open.pop_back();
        if (!is_built_in(name) && names.insert(name).second) {
            const auto [first, last] = expands_to.equal_range(name);
            std::for_each(first, last, [&](const auto& entry) { open.push_back(entry.second); });
        }
    }
    return {names.begin(), names.end()};
}

Launch macro_question(const Launch& launch, const Strings& names) {
    std::string source = "#define CLDOCTOR_QUOTED(text) #text\n#define CLDOCTOR_VALUE(name) CLDOCTOR_QUOTED(name)\n"
                         "__constant char cldoctor_macros[] = \"\"\n";
    for (const std::string& name : names) {
        source += fmt::format("#ifdef {0}\n\"{0} \" CLDOCTOR_VALUE({0}) \"\\n\"\n#endif\n", name);
    }
    const std::size_t size = room_for_a_macro * names.size();
    source += ";\n__kernel void work(__global char *out) {\n  size_t at = get_global_id(0);\n"
              "  if (at < sizeof(cldoctor_macros)) out[at] = cldoctor_macros[at];\n}\n";
    return {.source = source,
            .options = join(sorted_options(launch.options).others, " "),
            .global_size = {size},
            .arguments = {{.bytes = std::string(size, '\0'), .read_back = true}}};
}

DeviceMacros macros_in(const Strings& names, const std::string& answer) {
    DeviceMacros macros;
    for (const std::string& name : names) {
        macros[name];
    }
    for (const std::string& line : split(answer.substr(0, answer.find('\0')), "\n")) {
        const std::size_t space = std::min(line.find(' '), line.size());
        if (const auto found = macros.find(line.substr(0, space)); found != macros.end()) {
            found->second = line.substr(std::min(space + 1, line.size()));
        }
    }
    return macros;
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
