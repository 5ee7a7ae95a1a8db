#include "layer/sanitize/twins.hpp"

#include <thread>

#include <fmt/core.h>

#include "opencl/build_options.hpp"
#include "opencl/version.hpp"
#include "protocol/captured.hpp"
#include "protocol/packing.hpp"

namespace cldoctor::trace {
namespace {

/// It may quote the user's names, but not a line of the source.
std::string first_error_in(cl_program program, cl_device_id device) {
    const std::string log =
        program != nullptr ? ask_text(next.clGetProgramBuildInfo, program, device, cl_uint{CL_PROGRAM_BUILD_LOG}) : "";
    const std::size_t start = log.find("error");
    return start == std::string::npos
               ? ""
               : ": " + log.substr(start, std::min<std::size_t>(log.find('\n', start) - start, 200));
}

std::string answer_to(const Launch& question, cl_context context, cl_device_id device) {
    std::string bytes = question.arguments.front().bytes;
    const Held<cl_kernel> kernel(
        next.clCreateKernel(build_program(question, context, device).get(), question.kernel.c_str(), nullptr));
    const Held<cl_command_queue> queue(next.clCreateCommandQueue(context, device, 0, nullptr));
    const Held<cl_mem> buffer = buffer_holding(context, bytes);
    cl_mem handle = buffer.get();
    if (!kernel || !queue || !buffer || next.clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &handle) != CL_SUCCESS ||
        next.clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, question.global_size.data(), nullptr, 0,
                                    nullptr, nullptr) != CL_SUCCESS ||
        next.clEnqueueReadBuffer(queue.get(), handle, CL_TRUE, 0, bytes.size(), bytes.data(), 0, nullptr, nullptr) !=
            CL_SUCCESS) {
        throw NoTwin{"the device did not say which macros it defines"};
    }
    return bytes;
}

template <class T> T kernel_limit(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name) {
    T value = 0;
    next.clGetKernelWorkGroupInfo(kernel, device, name, sizeof(value), &value, nullptr);
    return value;
}

void build_kernels(cl_context context, cl_device_id device, BuiltTwin& twin) {
    const Held<cl_program> program = build_program(twin.described->launch, context, device);
    const auto local_bytes = ask<cl_ulong>(next.clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
    if (twin.described->runs_beside) {
        twin.comparer.reset(next.clCreateKernel(program.get(), comparing_kernel, nullptr));
        twin.saver.reset(
            twin.described->variables.empty() ? nullptr : next.clCreateKernel(program.get(), saving_kernel, nullptr));
    }
    for (const TwinKernel& described : twin.described->kernels) {
        if (twin.described->has_variables && !described.obstacle.empty()) {
            throw NoTwin{
                fmt::format("it shares variables with the kernel {}, and {}", described.name, described.obstacle)};
        }
        BuiltKernel& built = twin.kernels[described.name] = {&described};
        built.kernel.reset(
            described.obstacle.empty() ? next.clCreateKernel(program.get(), described.name.c_str(), nullptr) : nullptr);
        if (cl_kernel kernel = built.kernel.get()) {
            const auto used = std::max<std::uint64_t>(kernel_limit<cl_ulong>(kernel, device, CL_KERNEL_LOCAL_MEM_SIZE),
                                                      described.local_bytes);
            built.free_local_bytes = local_bytes - std::min<std::uint64_t>(used, local_bytes);
            built.step = is_gpu(device)
                             ? kernel_limit<std::size_t>(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
                             : 0;
        }
    }
}

} // namespace

Held<cl_program> build_program(const Launch& launch, cl_context context, cl_device_id device) {
    std::vector<Held<cl_program>> units;
    std::vector<cl_program> handles;
    const auto check = [&](cl_int status, cl_program program) {
        if (status != CL_SUCCESS) {
            throw NoTwin{"the driver does not build the rewritten source" + first_error_in(program, device)};
        }
    };
    Launch::for_each_unit(launch, [&](const std::string& source, const std::string& options) {
        const char* text = source.c_str();
        cl_program unit = handles.emplace_back(
            units.emplace_back(next.clCreateProgramWithSource(context, 1, &text, nullptr, nullptr)).get());
        check(launch.link_options
                  ? next.clCompileProgram(unit, 1, &device, options.c_str(), 0, nullptr, nullptr, nullptr, nullptr)
                  : next.clBuildProgram(unit, 1, &device, options.c_str(), nullptr, nullptr),
              unit);
    });
    if (!launch.link_options) {
        return std::move(units.front());
    }
    cl_int status = CL_SUCCESS;
    Held<cl_program> linked(next.clLinkProgram(context, 1, &device, launch.link_options->c_str(),
                                               static_cast<cl_uint>(handles.size()), handles.data(), nullptr, nullptr,
                                               &status));
    check(status, linked.get());
    return linked;
}

bool is_gpu(cl_device_id device) {
    return (ask<cl_device_type>(next.clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

DeviceMacros Twins::macros_for(const Launch& program, cl_context context, cl_device_id device) {
    const Strings names = names_to_ask(program);
    std::unique_lock lock(mutex_);
    DeviceMacros& known = macros_[{join(sorted_options(program.options).others, " "), device}];
    if (!std::ranges::all_of(names, [&](const std::string& name) { return known.contains(name); })) {
        lock.unlock();
        DeviceMacros answered = macros_in(names, answer_to(macro_question(program, names), context, device));
        lock.lock();
        known.merge(answered);
    }
    DeviceMacros macros;
    std::ranges::for_each(names, [&](const std::string& name) { macros[name] = known[name]; });
    return macros;
}

void Twins::ask_front(const ProgramOrigin& program, cl_context context, cl_device_id device, BuiltTwin& twin) {
    std::unique_lock lock(mutex_);
    if (const auto known = answers_.find({program.hash, device}); known != answers_.end()) {
        std::tie(twin.number, twin.described) = known->second;
        return;
    }
    lock.unlock();
    const Strings extensions = split(ask_text(next.clGetDeviceInfo, device, cl_uint{CL_DEVICE_EXTENSIONS}), " ");
    const Strings language = split(ask_text(next.clGetDeviceInfo, device, cl_uint{CL_DEVICE_OPENCL_C_VERSION}), " ");
    const TwinRequest request{
        program.launch,
        macros_for(program.launch, context, device),
        std::min(parse_version("OpenCL " + (language.size() > 2 ? language[2] : "")).value_or(10), 12),
        static_cast<int>(ask<cl_uint>(next.clGetDeviceInfo, device, CL_DEVICE_ADDRESS_BITS)),
        includes(extensions, "cl_khr_fp64"),
        includes(extensions, "cl_khr_int64_base_atomics"),
        is_gpu(device)};
    twin.number = ++directory_.twin_requests;
    const std::string file = captured_file(folder_, twin.number);
    if (!publish_packed(file, request)) {
        throw NoTwin{"the temporary folder has no room for its source"};
    }
    // The front removes the request once it has answered, and the whole folder if it ends.
    while (system::path_exists(file)) {
        ++record_.calls.progress;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    auto answer = read_packed<TwinProgram>(file + twin_suffix);
    twin.described = std::make_shared<const TwinProgram>(
        answer ? std::move(*answer) : TwinProgram{.obstacle = "cldoctor could not hand its twin over"});
    lock.lock();
    answers_[{program.hash, device}] = {twin.number, twin.described};
}

std::shared_ptr<BuiltTwin> Twins::twin_of(const SharedRecipe& program, cl_context context, cl_device_id device) {
    if (program == nullptr || !program->obstacle.empty()) {
        throw NoTwin{program != nullptr ? program->obstacle : "its program was made by a call that is not traced"};
    }
    if (program->launch.form != ProgramForm::source) {
        throw NoTwin{program->launch.form == ProgramForm::il
                         ? "it comes from SPIR-V"
                         : "it comes from a binary; clear or switch off the program's kernel cache"};
    }
    std::unique_lock lock(mutex_);
    std::shared_ptr<Entry>& kept = entries_[{program.get(), device}];
    if (kept == nullptr || kept->program.expired()) {
        kept = std::make_shared<Entry>();
        kept->program = program;
    }
    const std::shared_ptr<Entry> entry = kept;
    lock.unlock();
    if (!entry->is_ready && in_callback()) {
        throw NoTwin{"it was launched in a callback, where nothing may be built"};
    }
    std::call_once(entry->once, [&] {
        try {
            ask_front(*program, context, device, entry->twin);
            if (entry->twin.obstacle = entry->twin.described->obstacle; entry->twin.obstacle.empty() && builds_) {
                build_kernels(context, device, entry->twin);
            }
        } catch (const NoTwin& none) {
            entry->twin.obstacle = none.reason;
        }
        entry->is_ready = true;
    });
    return entry->twin.obstacle.empty() ? std::shared_ptr<BuiltTwin>(entry, &entry->twin)
                                        : throw NoTwin{entry->twin.obstacle};
}

void Twins::forget_unused() {
    std::vector<std::shared_ptr<Entry>> unused;
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) {
        return entry.second->program.expired() && unused.emplace_back(entry.second) != nullptr;
    });
}

} // namespace cldoctor::trace
