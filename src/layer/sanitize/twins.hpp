#pragma once

#include "layer/programs.hpp"
#include "layer/sanitize/held.hpp"

namespace cldoctor::trace {

/// Why a launch runs as the program made it.
struct NoTwin {
    std::string reason;
};

struct BuiltKernel {
    const TwinKernel* described = nullptr;
    Held<cl_kernel> kernel;
    std::uint64_t free_local_bytes = 0; ///< Beside its variables.
    std::uint64_t step = 0;             ///< How many work-items the device runs in step, if any.
};

struct BuiltTwin {
    std::uint32_t number = 0; ///< Of the request for it.
    std::shared_ptr<const TwinProgram> described;
    std::string obstacle;
    std::map<std::string, BuiltKernel> kernels;
    // For `verify`.
    Held<cl_kernel> comparer;
    Held<cl_kernel> saver;
    std::atomic<bool> is_behind{false}; ///< An original has run without it, so their variables may differ.
};

/// Throws NoTwin.
Held<cl_program> build_program(const Launch& launch, cl_context context, cl_device_id device);
bool is_gpu(cl_device_id device);

/// Gets each program's twin from the front, and builds it, when one of its kernels is first launched.
class Twins {
public:
    Twins(Record& record, Directory& directory, std::string folder, bool builds)
        : record_(record), directory_(directory), folder_(std::move(folder)), builds_(builds) {}

    /// Throws NoTwin.
    std::shared_ptr<BuiltTwin> twin_of(const SharedRecipe& program, cl_context context, cl_device_id device);
    /// Releases the twins of programs that are gone.
    void forget_unused();

private:
    struct Entry {
        std::weak_ptr<const ProgramOrigin> program;
        std::once_flag once;
        std::atomic<bool> is_ready{false};
        BuiltTwin twin;
    };

    DeviceMacros macros_for(const Launch& program, cl_context context, cl_device_id device);
    void ask_front(const ProgramOrigin& program, cl_context context, cl_device_id device, BuiltTwin& twin);

    Record& record_;
    Directory& directory_;
    std::string folder_;
    bool builds_;
    std::mutex mutex_;
    std::map<std::pair<const ProgramOrigin*, cl_device_id>, std::shared_ptr<Entry>> entries_;
    /// By the program's hash.
    std::map<std::pair<std::uint64_t, cl_device_id>, std::pair<std::uint32_t, std::shared_ptr<const TwinProgram>>>
        answers_;
    std::map<std::pair<std::string, cl_device_id>, DeviceMacros> macros_; ///< By the options other than -D and -I.
};

} // namespace cldoctor::trace
