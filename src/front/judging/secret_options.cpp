#include "front/judging/secret_options.hpp"

#include "front/inventory/machine.hpp"
#include "opencl/build_options.hpp"
#include "system/process.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {

Strings remove_secret_options(Launch& launch, const Report& report) {
    Secrets secrets = secrets_among(system::environment());
    secrets.learn_from_command(report.program ? report.program->arguments : Strings());
    Strings macros;
    Strings code;
    const auto clean = [&](std::string& options) {
        const Strings words = option_words(options);
        for (std::size_t index = 0; index < words.size(); ++index) {
            const bool is_joined = words[index].starts_with("-D");
            if (is_joined || (index > 0 && words[index - 1] == "-D")) {
                const std::string definition = words[index].substr(is_joined ? 2 : 0);
                const std::size_t equals = std::min(definition.find('='), definition.size());
                code.push_back(join(split(definition.substr(equals), "\"'"), " "));
                if (secrets.removed_from(definition, Author::others) != definition) {
                    const Strings name = split(definition.substr(0, equals), "\"(");
                    add_once(macros, name.empty() ? definition : name.front());
                }
            }
        }
        options = secrets.removed_from(options, Author::others);
    };
    Launch::for_each_unit(launch, [&](const std::string& /*source*/, const std::string& options) {
        secrets.learn_from(options, Author::others);
    });
    Launch::for_each_unit(launch, [&](const std::string& source, std::string& options) {
        code.push_back(launch.form == ProgramForm::source ? source : "");
        clean(options);
    });
    if (launch.link_options) {
        clean(*launch.link_options);
    }
    for (const auto& [name, text] : launch.headers) {
        code.push_back(text);
    }
    std::erase_if(macros, [&](const std::string& macro) {
        return std::ranges::none_of(code, [&](const std::string& text) { return has_token(text, macro); });
    });
    return macros;
}

} // namespace cldoctor::verify
