#include "front/kernel_model/generated_code.hpp"

#include <fmt/core.h>

#include "text/embedded.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {
namespace {

constexpr std::string_view library_mark = "own_";

/// Each paragraph defines the first function that it names.
const std::map<std::string_view, Tokens>& library_functions() {
    static const auto functions = [] {
        std::map<std::string_view, Tokens> found;
        for (const char* file : {"stand_ins.cl", "log.cl"}) {
            for (std::string_view rest = embedded_file(file); !rest.empty();) {
                const std::size_t length = std::min(rest.find("\n\n"), rest.size() - 1) + 1;
                if (const Tokens tokens = tokens_in(rest.substr(0, length)); tokens.size() > 1) {
                    found[tokens[1].substr(library_mark.size())] = tokens;
                }
                rest.remove_prefix(length);
            }
        }
        return found;
    }();
    return functions;
}

std::string for_type(std::string_view token, Scalar type) {
    const bool is_single = type == Scalar::f32;
    static const std::map<std::string_view, std::pair<const char*, const char*>> meanings{
        {"real", {"float", "double"}},        {"bits", {"uint", "ulong"}},     {"as_real", {"as_float", "as_double"}},
        {"as_bits", {"as_uint", "as_ulong"}}, {"FRACTION_BITS", {"23", "52"}}, {"BIAS", {"127", "1023"}}};
    if (const auto meaning = meanings.find(token); meaning != meanings.end()) {
        return is_single ? meaning->second.first : meaning->second.second;
    }
    return std::string(token) + (is_single && token.size() > 1 && contains(token, ".") ? "f" : "");
}

} // namespace

std::string GeneratedCode::define(const std::string& result, const Strings& parameters, const std::string& body) {
    const std::string rest = fmt::format("({}) {{\n{}}}\n", parameters.empty() ? "void" : join(parameters, ", "), body);
    const auto [entry, is_new] = names_.try_emplace(result + rest, prefix_ + std::to_string(names_.size()));
    text_ += is_new ? fmt::format("{} {}{}", result, entry->second, rest) : "";
    return entry->second;
}

std::string GeneratedCode::from_library(const std::string& function, Scalar type) {
    std::string name = fmt::format("{}{}_{}", prefix_, function, bits_of(type));
    if (!taken_from_library_.insert(name).second) {
        return name;
    }
    const Tokens& tokens = library_functions().at(function);
    std::string definition;
    const char* copied = tokens.front().data();
    for (const std::string_view token : tokens) {
        definition.append(copied, token.data());
        definition += token.starts_with(library_mark)
                          ? from_library(std::string(token.substr(library_mark.size())), type)
                          : for_type(token, type);
        copied = token.data() + token.size();
    }
    text_ += definition + "\n";
    return name;
}

std::string GeneratedCode::text() const {
    const char* const doubles = contains(text_, "double") ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "";
    return text_.empty() ? "" : fmt::format("{}#line 1 \"{}\"\n{}", doubles, generated_file, text_);
}

} // namespace cldoctor::kernel_model
