#include "front/inventory/machine.hpp"
#include "system/process.hpp"
#include "text/pattern.hpp"

namespace cldoctor {

bool bears_on_opencl(const std::string& variable) {
    static const Pattern related(
        "(OCL|OPENCL|CL|POCL|OCLGRIND|RUSTICL|CLOVER|CLVK|LP|MESA|GALLIUM|CUDA|__NV|HSA|HIP|ROC|ROCR|ROCM|GPU|AMD|ZE|"
        "NEO|IGC|"
        "ONEAPI|TBB)_\\w*|\\w*_VISIBLE_DEVICES|NVIDIA_DRIVER_CAPABILITIES|NEOReadDebugKeys|cl_cache_dir|DRI_PRIME|"
        "LD_LIBRARY_PATH|LD_PRELOAD|CONDA_PREFIX|XDG_CACHE_HOME|TMPDIR");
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
