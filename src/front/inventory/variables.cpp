#include "front/inventory/machine.hpp"
#include "front/knowledge/known_drivers.hpp"
#include "system/process.hpp"
#include "text/pattern.hpp"

namespace cldoctor {

bool bears_on_opencl(const std::string& variable) {
    static const Pattern related = [] {
        Strings all{R"((OCL|OPENCL|CL)_\w*|\w*_VISIBLE_DEVICES)",
                    "LD_LIBRARY_PATH|LD_PRELOAD|CONDA_PREFIX|XDG_CACHE_HOME|TMPDIR"};
        std::ranges::transform(known_drivers(), std::back_inserter(all), &KnownDriver::variables);
        std::erase(all, "");
        return Pattern(join(all, "|").c_str());
    }();
    return related.matches(variable) && !holds_a_secret(variable, "");
}

bool holds_a_secret(const std::string& variable, const std::string& value) {
    static const Pattern secret(".*(TOKEN|SECRET|PASS(W|$|_)|CREDENTIAL|LICENSE|_KEY|APIKEY|_AUTH|COOKIE).*", true);
    return secret.matches(variable) || is_secret(variable, value) || (contains(value, "://") && contains(value, "@"));
}

Secrets secrets_among(const Variables& variables) {
    Secrets secrets;
    for (const auto& [name, value] : variables) {
        if (holds_a_secret(name, value)) {
            secrets.add(value);
        }
        secrets.learn_from(value, Author::others);
    }
    return secrets;
}

Variables opencl_variables() {
    Variables variables = system::environment();
    std::erase_if(variables, [](const auto& entry) {
        return !bears_on_opencl(entry.first) || holds_a_secret(entry.first, entry.second);
    });
    return variables;
}

} // namespace cldoctor
