#include "inventory/machine.hpp"
#include "system/process.hpp"
#include "text/pattern.hpp"

namespace cldoctor {

bool bears_on_opencl(const std::string& variable) {
    static const Pattern related(
        "(OCL|OPENCL|CL|POCL|OCLGRIND|RUSTICL|CLOVER|CLVK|LP|MESA|GALLIUM|CUDA|__NV|HSA|HIP|ROC|ROCR|ROCM|GPU|AMD|ZE|"
        "NEO|IGC|"
        "ONEAPI|TBB)_\\w*|\\w*_VISIBLE_DEVICES|NVIDIA_DRIVER_CAPABILITIES|NEOReadDebugKeys|cl_cache_dir|DRI_PRIME|"
        "LD_LIBRARY_PATH|LD_PRELOAD|CONDA_PREFIX|XDG_CACHE_HOME|TMPDIR");
    static const Pattern secret(".*(TOKEN|SECRET|PASSW|CREDENTIAL|LICENSE|_KEY).*");
    return variable.size() < 128 && related.matches(variable) && !secret.matches(variable);
}

Variables opencl_variables() {
    Variables variables = system::environment();
    std::erase_if(variables, [](const auto& entry) { return !bears_on_opencl(entry.first); });
    return variables;
}

} // namespace cldoctor
