// Runs launches, and sends back what each gave. The front judges it.

#include <fstream>
#include <numeric>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "system/supervision.hpp"
#include "text/path.hpp"
#include "worker/open_device.hpp"
#include "worker/tasks.hpp"

namespace cldoctor {
namespace {

class Launcher {
public:
    Launcher(const OpenDevice& opened, Channel& channel, std::string scratch)
        : opened_(opened), channel_(channel), scratch_(std::move(scratch)) {}

    void run(const Launch& launch) {
        start_ = std::chrono::steady_clock::now();
        if (queue_() == nullptr) {
            make_queue();
        }
        if (built_ == nullptr || std::tie(built_->source, built_->options, built_->headers) !=
                                     std::tie(launch.source, launch.options, launch.headers)) {
            build(launch);
        }
        const cl::Kernel kernel(clCreateKernel(program_(), launch.kernel.c_str(), &status_));
        check("clCreateKernel");
        std::vector<cl::Memory> memory(launch.arguments.size());
        std::vector<cl::Sampler> samplers;
        for (cl_uint index = 0; index < launch.arguments.size(); ++index) {
            set_argument(kernel, index, launch.arguments[index], memory[index], samplers);
        }
        enqueue(kernel, launch);
        LaunchOutcome outcome;
        for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
            if (launch.arguments[index].read_back) {
                std::string& bytes = outcome.outputs.emplace_back(launch.arguments[index].bytes.size(), '\0');
                status_ = clEnqueueReadBuffer(queue_(), memory[index](), CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                                              nullptr, nullptr);
                check("clEnqueueReadBuffer");
            }
        }
        send(std::move(outcome));
    }

    /// After an error the context may be spoilt, so the front starts another worker for the remaining launches.
    [[noreturn]] void give_up(LaunchOutcome outcome) {
        send(std::move(outcome));
        channel_.enter(Stage::exiting);
        system::exit_at_once(0);
    }

private:
    void send(LaunchOutcome outcome) {
        outcome.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
        channel_.send({.launched = std::move(outcome)});
    }

    void check(const char* call) {
        if (status_ != CL_SUCCESS) {
            give_up({.failed_call = call, .status = status_});
        }
    }

    void make_queue() {
        const std::array<cl_context_properties, 3> properties{
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(opened_.platform), 0};
        context_ = clCreateContext(properties.data(), 1, &opened_.device, nullptr, nullptr, &status_);
        check("clCreateContext");
        system::reclaim_fault_handlers();
        queue_ = clCreateCommandQueue(context_(), opened_.device, 0, &status_);
        check("clCreateCommandQueue");
    }

    void build(const Launch& launch) {
        for (const auto& [name, text] : launch.headers) {
            if (scratch_.empty() || !(std::ofstream(Path(scratch_) / name, std::ios::binary) << text << std::flush)) {
                give_up({.obstacle = "there is no temporary folder to write a header in"});
            }
        }
        const char* source = launch.source.c_str();
        program_ = clCreateProgramWithSource(context_(), 1, &source, nullptr, &status_);
        check("clCreateProgramWithSource");
        const std::string options = boost::replace_all_copy(launch.options, header_folder, scratch_);
        status_ = clBuildProgram(program_(), 1, &opened_.device, options.c_str(), nullptr, nullptr);
        system::reclaim_fault_handlers();
        if (status_ != CL_SUCCESS) {
            give_up(
                {.failed_call = "clBuildProgram", .status = status_, .log = build_log_of(program_, opened_.device)});
        }
        built_ = &launch;
    }

    cl_mem make_memory(const LaunchArgument& argument) {
        // The driver only reads from it.
        void* const contents = const_cast<char*>(argument.bytes.data());
        const ImageShape& shape = argument.image;
        const cl_image_format format{shape.channel_order, shape.channel_type};
        const cl_mem_flags image_flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
        cl_mem memory = nullptr;
        if (argument.kind == ArgumentKind::buffer) {
            memory = clCreateBuffer(context_(), CL_MEM_COPY_HOST_PTR, argument.bytes.size(), contents, &status_);
            check("clCreateBuffer");
        } else if (shape.depth == 0) {
            memory =
                clCreateImage2D(context_(), image_flags, &format, shape.width, shape.height, 0, contents, &status_);
            check("clCreateImage2D");
        } else {
            memory = clCreateImage3D(context_(), image_flags, &format, shape.width, shape.height, shape.depth, 0, 0,
                                     contents, &status_);
            check("clCreateImage3D");
        }
        return memory;
    }

    void set_argument(const cl::Kernel& kernel, cl_uint index, const LaunchArgument& argument, cl::Memory& memory,
                      std::vector<cl::Sampler>& samplers) {
        if (argument.kind == ArgumentKind::value) {
            status_ = clSetKernelArg(kernel(), index, argument.bytes.size(), argument.bytes.data());
        } else if (argument.kind == ArgumentKind::local) {
            status_ = clSetKernelArg(kernel(), index, argument.local_size, nullptr);
        } else if (argument.kind == ArgumentKind::sampler) {
            const auto& [normalized, addressing, filter] = argument.sampler;
            samplers.emplace_back(
                clCreateSampler(context_(), normalized ? CL_TRUE : CL_FALSE, addressing, filter, &status_));
            check("clCreateSampler");
            status_ = clSetKernelArg(kernel(), index, sizeof(cl_sampler), &samplers.back()());
        } else {
            memory = make_memory(argument);
            status_ = clSetKernelArg(kernel(), index, sizeof(cl_mem), &memory());
        }
        check("clSetKernelArg");
    }

    /// Asked only after a refusal, since Rusticl runs larger work-groups than it says it can.
    [[nodiscard]] std::string size_obstacle(const cl::Kernel& kernel, const Launch& launch) const {
        const std::size_t group =
            std::accumulate(launch.local_size.begin(), launch.local_size.end(), std::size_t{1}, std::multiplies{});
        std::size_t largest = group;
        clGetKernelWorkGroupInfo(kernel(), opened_.device, CL_KERNEL_WORK_GROUP_SIZE, sizeof(largest), &largest,
                                 nullptr);
        return group > largest
                   ? fmt::format("the kernel needs work-groups of {}, and the driver allows it {}", group, largest)
                   : "";
    }

    void enqueue(const cl::Kernel& kernel, const Launch& launch) {
        const auto or_null = [](const std::vector<std::size_t>& sizes) {
            return sizes.empty() ? nullptr : sizes.data();
        };
        status_ = clEnqueueNDRangeKernel(queue_(), kernel(), static_cast<cl_uint>(launch.global_size.size()),
                                         or_null(launch.offset), launch.global_size.data(), or_null(launch.local_size),
                                         0, nullptr, nullptr);
        if (status_ != CL_SUCCESS) {
            give_up({.failed_call = "clEnqueueNDRangeKernel",
                     .status = status_,
                     .obstacle = size_obstacle(kernel, launch)});
        }
        status_ = clFinish(queue_());
        check("clFinish");
    }

    const OpenDevice& opened_;
    Channel& channel_;
    std::string scratch_;
    cl::Context context_;
    cl::CommandQueue queue_;
    cl::Program program_;
    const Launch* built_ = nullptr; ///< The launch that `program_` was built for.
    cl_int status_ = CL_SUCCESS;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

} // namespace

ExitMode launch_task(const Job& job, Channel& channel, const std::string& scratch) {
    static OpenDevice& opened = *new OpenDevice;
    const std::string obstacle = open_device(job, channel, opened);
    channel.enter(Stage::probing);
    // Never destroyed: other probes test releasing.
    static Launcher& launcher = *new Launcher(opened, channel, scratch);
    if (!obstacle.empty()) {
        launcher.give_up({.obstacle = obstacle});
    }
    for (const Launch& launch : job.launches) {
        launcher.run(launch);
    }
    return ExitMode::at_once;
}

} // namespace cldoctor
