#include "protocol/device_macros.hpp"

#include <set>

#include <fmt/core.h>

#include "opencl/build_options.hpp"
#include "text/tokens.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t room_for_a_macro = 256;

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

} // namespace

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

} // namespace cldoctor
