// To support a driver, add a row here, and its real names to tests/front/known_drivers.cpp.

#include "front/knowledge/known_drivers.hpp"

namespace cldoctor {

const std::vector<KnownDriver>& known_drivers() {
    constexpr const char* no_cure = "";
    constexpr const char* mesa_variables = R"((RUSTICL|CLOVER|LP|MESA|GALLIUM)_\w*|DRI_PRIME)";
    // clang-format off
    static const std::vector<KnownDriver> table{
        {.name = "NVIDIA",
         .platforms = {"NVIDIA CUDA"},
         .libraries = {"libnvidia-opencl*", "nvopencl*"},
         .unregistered = {"libnvidia-opencl.so.1"},
         .toolkits = {"$CUDA_HOME/{lib64,targets/*/lib}", "$CUDA_PATH/{lib64,targets/*/lib}",
                      "/usr/local/{nvidia/lib64,cuda*/lib64,cuda*/targets/*/lib}", "/opt/cuda/lib64"},
         .gpu_vendor = "nvidia",
         .variables = R"((CUDA|__NV)_\w*|NVIDIA_DRIVER_CAPABILITIES)",
         .cache_variable = "CUDA_CACHE_PATH",
         .compiler_libraries = {"libnvidia-nvvm", "libnvidia-ptxjit"},
         .compiler_advice = "Install the rest of NVIDIA's driver, in the same version; in a container, upgrade the NVIDIA Container Toolkit.",
         .releases = {{"580", "580.*"}},
         .defects = {{{"580"}, {"callback.on-failed-user-event", "callback.on-terminated-command", "profiling.not-available",
                                "user-event.set-once", "user-event.invalid-status", "user-event.failure-status", "builtin.integer"}},
                     {{"580"}, {"compiler.default-language"}, "", "-cl-std"}}},

        {.name = "AMD",
         .platforms = {"AMD Accelerated*"},
         .libraries = {"*amdocl*"},
         .unregistered = {"libamdocl64.so", "libamdocl32.so", "libamdocl-orca64.so"},
         .toolkits = {"$ROCM_PATH/{lib,opencl/lib}", "/opt/rocm*/{lib,opencl/lib}", "/opt/amdgpu-pro/{lib64,lib/*-linux-gnu}"},
         .gpu_vendor = "amd",
         .gpu_mask = "GPU_DEVICE_ORDINAL",
         .variables = R"((HSA|HIP|ROC|ROCR|ROCM|GPU|AMD)_\w*)",
         .cache_variable = "AMD_COMGR_CACHE_DIR",
         .options_variable = "AMD_OCL_BUILD_OPTIONS_APPEND"},

        {.name = "Intel's GPU runtime",
         .platforms = {"Intel(R) OpenCL *Graphics"},
         .libraries = {"*igdrcl*"},
         .unregistered = {"libigdrcl.so", "libigdrcl_legacy1.so"},
         .toolkits = {"/usr/{lib,lib64,lib/*-linux-gnu,local/lib}/intel-opencl"},
         .gpu_vendor = "intel",
         .gpu_mask = "ZE_AFFINITY_MASK",
         .variables = R"((ZE|NEO|IGC)_\w*|NEOReadDebugKeys|cl_cache_dir)",
         .cache_variable = "NEO_CACHE_DIR"},

        {.name = "Intel's CPU runtime",
         .platforms = {"Intel(R) OpenCL", "Intel(R) CPU Runtime*"},
         .libraries = {"libintelocl.so*", "intelocl??.dll"},
         .unregistered = {"libintelocl.so"},
         .toolkits = {"$CONDA_PREFIX/lib/intel-ocl-cpu", "$ONEAPI_ROOT/{compiler/latest/{lib,linux/lib,linux/lib/x64},tbb/latest/lib}",
                      "/opt/intel/oneapi/{compiler/latest/{lib,linux/lib,linux/lib/x64},tbb/latest/lib}"},
         .variables = R"((ONEAPI|TBB)_\w*)",
         .compiler_switches = {{"CL_CONFIG_USE_VECTORIZER", "false", "Turn off the driver's vectoriser."}},
         .releases = {{"2026.2", "2026.22.*"}},
         .defects = {{{"2026.2"}, {"profiling.not-available", "device-enqueue.host-launch", "barrier.holds-later-marker",
                                   "builtin.integer", "compiler.random-kernels"}},
                     {{"2026.2"}, {"compiler.multiply-add"}, "", "-cl-opt-disable"}}},

        {.name = "PoCL",
         .platforms = {"Portable Computing Language"},
         .libraries = {"libpocl*", "pocl*.dll"},
         .unregistered = {"libpocl.so.2"},
         .variables = R"(POCL_\w*)",
         .cache_variable = "POCL_CACHE_DIR",
         .options_variable = "POCL_EXTRA_BUILD_FLAGS",
         .compiler_switches = {{"POCL_PREGION_VALUE_REMAT", "0", "Stop PoCL from computing values again after a barrier.", true},
                               {"POCL_WORK_GROUP_METHOD", "cbs", "Have PoCL compile barriers by its other method.", true},
                               {"POCL_WORK_GROUP_METHOD", "loops", "Stop PoCL from vectorising work-items."}},
         // Its cache does not know of every switch, and would hand out the wrong kernel again.
         .with_compiler_switch = {{"POCL_KERNEL_CACHE", "0"}},
         .kernel_prefix = "_pocl_kernel_",
         .releases = {{"3.1", "3.1*"}, {"5.0", "5.0*"}, {"7.1", "7.1*"}},
         .defects = {{{"3.1", "5.0"}, {"callback.releases-its-user-event", "device-enqueue.unclaimed-queue"}, "7.1"},
                     {{"3.1", "5.0", "7.1"}, {"callback.on-failed-user-event", "callback.on-terminated-command", "barrier.legacy-wait-for-events",
                                              "barrier.outlasts-later-barrier", "wait-list.invalid-kernel-list"}},
                     {{"3.1", "5.0"}, {"builtin.work-item"}, "7.1", no_cure},
                     {{"3.1"}, {"compiler.barrier-nested-loops"}, "", "-cl-opt-disable"},
                     {{"7.1"}, {"compiler.barrier-nested-loops"}, "", "POCL_WORK_GROUP_METHOD=cbs"},
                     {{"3.1"}, {"compiler.quoted-include"}, "7.1", "unquoted"},
                     {{"3.1"}, {"sub-buffer.copy-rect", "sub-buffer.to-image", "sub-buffer.from-image"}, "7.1"},
                     {{"3.1", "7.1"}, {"builtin.maths", "compiler.random-kernels"}},
                     {{"5.0", "7.1"}, {"compiler.default-language"}, "3.1", "-cl-std"},
                     {{"7.1"}, {"compiler.barrier-exchange", "compiler.local-memory"}, "3.1", "POCL_PREGION_VALUE_REMAT"}}},

        {.name = "Rusticl",
         .platforms = {"rusticl"},
         .libraries = {"*rusticl*"},
         .unregistered = {"libRusticlOpenCL.so.1"},
         .family = mesa_family,
         .gpu_switch = "RUSTICL_ENABLE",
         .software_switch = {{"RUSTICL_ENABLE", "llvmpipe"}},
         .variables = mesa_variables,
         .cache_variable = "MESA_SHADER_CACHE_DIR",
         .releases = {{"22.3", "22.3.*"}},
         .defects = {{{"22.3"}, {"callback.on-failed-user-event", "callback.on-terminated-command", "callback.finished-event",
                                 "callback.sees-completion", "event.info", "platform.default-device", "profiling.not-available",
                                 "user-event.invalid-status", "barrier.legacy-wait-for-events", "sub-buffer.to-image"}},
                     {{"22.3"}, {"builtin.work-item", "compiler.long-loop", "compiler.structs", "builtin.integer", "builtin.maths",
                                 "compiler.random-kernels"}, "", no_cure}}},

        {.name = "Clover",
         .platforms = {"Clover"},
         .libraries = {"*mesaopencl*"},
         .unregistered = {"libMesaOpenCL.so.1"},
         .family = mesa_family,
         .software_switch = {{"LP_CL", "1"}},
         .variables = mesa_variables,
         .cache_variable = "MESA_SHADER_CACHE_DIR",
         .options_variable = "CLOVER_EXTRA_BUILD_OPTIONS",
         .releases = {{"22.3", "22.3.*"}},
         .defects = {{{"22.3"}, {"builtin.work-item", "builtin.async-copy", "builtin.atomics", "builtin.conversion", "builtin.half-storage",
                                 "builtin.image-reads", "builtin.integer", "builtin.maths", "builtin.vectors", "compiler.address-spaces",
                                 "compiler.local-memory", "compiler.long-loop", "compiler.structs", "compiler.random-kernels"}, "", no_cure}}},

        {.name = "Oclgrind",
         .platforms = {oclgrind_family},
         .libraries = {"*oclgrind*"},
         .variables = R"(OCLGRIND_\w*)",
         .options_variable = "OCLGRIND_BUILD_OPTIONS",
         .releases = {{"21.10", "Oclgrind 21.10*"}},
         .defects = {{{"21.10"}, {"builtin.sample", "builtin.conversion", "builtin.image-reads", "builtin.integer", "builtin.maths",
                                  "builtin.relational", "compiler.switch", "builtin.work-item", "compiler.random-kernels"}, "", no_cure}}},

        {.name = "Mali", .platforms = {"ARM Platform"}, .libraries = {"libmali*", "*_mali*"}, .unregistered = {"libMaliOpenCL.so.1"}, .gpu_vendor = "arm"},
        {.name = "Adreno", .platforms = {"QUALCOMM Snapdragon*"}, .libraries = {"*adreno*"}, .gpu_vendor = "qualcomm"},
        // Its library has the loader's name.
        {.name = "clvk", .platforms = {"clvk"}, .variables = R"(CLVK_\w*)"},
    };
    // clang-format on
    return table;
}

} // namespace cldoctor
