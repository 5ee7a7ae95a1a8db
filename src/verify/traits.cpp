#include "verify/traits.hpp"

#include "text/pattern.hpp"
#include "trace/kernel_text.hpp"
#include "verify/variants.hpp"

namespace cldoctor::verify {
namespace {

constexpr std::size_t longest_name = 200;

/// Oclgrind writes "call _Z3sinf()". Returns the name, and the codes of the parameters' types.
std::pair<std::string, std::string> callee_in(const std::string& instruction) {
    static const Pattern mangled(R"(call _Z(\d{1,3})(\w*)\(\))");
    const Strings parts = mangled.match(instruction.substr(0, longest_name));
    const std::size_t length = parts.empty() ? 0 : std::min<std::size_t>(std::stoul(parts[1]), parts[2].size());
    return parts.empty() ? std::pair<std::string, std::string>()
                         : std::pair(parts[2].substr(0, length), parts[2].substr(length));
}

void note_function(const std::string& name, bool takes_reals, Traits& traits) {
    static const Pattern inexact(
        "a?(sin|cos|tan)(h|pi)?|atan2(pi)?|sincos|cbrt|erfc?|exp(2|10|m1)?|hypot|log(2|10|1p)?|"
        "pow[nr]?|rootn|rsqrt|tgamma|degrees|radians|mix|smoothstep|cross|dot|distance|length|"
        "normalize|(fast|half)_\\w+|(read|write)_image[fh]");
    static const Pattern unbounded("native_\\w+|mad|lgamma(_r)?|\\w*sub_group\\w*|work_group_(reduce|scan)\\w*");
    static const Pattern partly_defined("m(ul|ad)24|read_imageu?i");
    static const Pattern unsaturated("convert_u?(char|short|int|long)\\d*(_rt.)?");
    static const Pattern of_groups("get_(enqueued_)?(local|group|num_groups)\\w*|\\w*barrier|async_work_group\\w*");
    add_once(traits.functions, name);
    const auto add_if = [&](bool holds, Strings& list) {
        if (holds) {
            add_once(list, name);
        }
    };
    add_if(inexact.matches(name), traits.inexact);
    add_if(unbounded.matches(name), traits.unbounded);
    add_if(partly_defined.matches(name) || (takes_reals && unsaturated.matches(name)), traits.partly_defined);
    traits.divides = traits.divides || name == "sqrt";
    traits.has_atomics = traits.has_atomics || name.starts_with("atomic_") || name.starts_with("atom_");
    traits.uses_groups = traits.uses_groups || of_groups.matches(name);
    traits.uses_launch_size = traits.uses_launch_size || name == "get_global_size" || name == "get_num_groups" ||
                              name == "get_group_id" || name == "get_global_offset";
}

void read_instructions(const Strings& executed, Traits& traits) {
    for (const std::string& instruction : executed) {
        if (const auto [name, types] = callee_in(instruction); !name.empty()) {
            const bool takes_reals = types.find_first_of("fd") != std::string::npos;
            note_function(name, takes_reals, traits);
            traits.has_reals = traits.has_reals || takes_reals;
        }
        traits.contracts = traits.contracts || instruction.starts_with("call llvm.fmuladd");
        traits.uses_groups = traits.uses_groups || contains(instruction, " local ");
    }
    const auto ran = [&](const char* instruction) { return includes(executed, instruction); };
    traits.contracts = traits.contracts || (ran("fmul") && (ran("fadd") || ran("fsub")));
    traits.divides = traits.divides || ran("fdiv");
    traits.has_reals = traits.has_reals || traits.rounds() || ran("fmul") || ran("fadd") || ran("fsub") || ran("fcmp");
}

} // namespace

std::string all_text_of(const Launch& launch) {
    std::string text;
    if (launch.form == ProgramForm::source) {
        Launch::for_each_unit(launch, [&](const std::string& source, const std::string&) { text += source + "\n"; });
    }
    for (const auto& [name, header] : launch.headers) {
        text += header + "\n";
    }
    return text;
}

Traits traits_of(const Launch& launch, const Strings& executed) {
    Traits traits;
    if (!executed.empty()) {
        read_instructions(executed, traits);
    } else {
        const std::string text = all_text_of(launch) + launch.options;
        const bool is_opaque = launch.form != ProgramForm::source;
        traits.has_reals = is_opaque || contains(text, "float") || contains(text, "double") || contains(text, "half");
        traits.contracts = traits.has_reals;
        for (const std::string& name : trace::functions_named_in(text)) {
            note_function(name.substr(0, longest_name), traits.has_reals, traits);
        }
        traits.has_atomics = traits.has_atomics || is_opaque;
        traits.uses_groups = traits.uses_groups || is_opaque;
        traits.uses_launch_size = traits.uses_launch_size || is_opaque;
    }
    traits.is_relaxed = has_option(launch, "-cl-fast-relaxed-math") || has_option(launch, "-cl-unsafe-math") ||
                        has_option(launch, "-cl-mad-enable") || has_option(launch, "-cl-finite-math") ||
                        has_option(launch, "-cl-denorms-are-zero") || has_option(launch, "-cl-no-signed-zeros");
    return traits;
}

Strings device_conditions(const Launch& launch) {
    static const Pattern condition(R"(\s*#\s*(?:el)?if(n?def)?\b(.*?)(//.*|/\*.*|\\)?)");
    static const Pattern of_device(R"(\b(__[A-Za-z]\w*|cl(es)?_\w+|FP_FAST_\w+)\b(?!\s*\())");
    Strings conditions;
    for (const std::string& line : split(all_text_of(launch), "\r\n")) {
        const Strings parts = contains(line, "#") && line.size() < 400 ? condition.match(line) : Strings();
        const Strings macro = parts.empty() ? Strings() : of_device.search(parts[2]);
        if (!macro.empty()) {
            // A condition that calls a macro or goes on in the next line cannot stand alone.
            const bool stands_alone = parts[1].empty() && parts[3] != "\\" &&
                                      std::ranges::count(parts[2], '(') <= (contains(parts[2], "defined") ? 8 : 0);
            add_once(conditions, stands_alone ? join(split(parts[2], " \t"), " ") : "defined(" + macro[1] + ")");
        }
    }
    return conditions;
}

bool may_ask_past_third_dimension(const Launch& launch, const std::string& function) {
    static const Pattern small_literal(R"(\s*\(\s*[012][uU]?\s*\).*)");
    const std::string text = all_text_of(launch);
    for (std::size_t at = 0; (at = text.find(function, at)) != std::string::npos;) {
        at += function.size();
        if (!small_literal.matches(split(text.substr(at, 16) + ".", "\r\n").front())) {
            return true;
        }
    }
    return false;
}

} // namespace cldoctor::verify
