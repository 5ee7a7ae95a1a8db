#include "layer/explanation.hpp"

namespace cldoctor::trace {
namespace {

cl_int code_for_invalid(ObjectType type) {
    constexpr std::array codes{CL_INVALID_VALUE,         CL_INVALID_PLATFORM,   CL_INVALID_DEVICE,  CL_INVALID_CONTEXT,
                               CL_INVALID_COMMAND_QUEUE, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER, CL_INVALID_PROGRAM,
                               CL_INVALID_KERNEL,        CL_INVALID_EVENT};
    return codes.at(static_cast<std::size_t>(type));
}

cl_context context_of(ObjectType type, void* handle) {
    switch (type) {
    case ObjectType::context:
        return static_cast<cl_context>(handle);
    case ObjectType::queue:
        return ask<cl_context>(next.clGetCommandQueueInfo, static_cast<cl_command_queue>(handle), CL_QUEUE_CONTEXT);
    case ObjectType::memory:
        return memory_info<cl_context>(static_cast<cl_mem>(handle), CL_MEM_CONTEXT);
    case ObjectType::program:
        return ask<cl_context>(next.clGetProgramInfo, static_cast<cl_program>(handle), CL_PROGRAM_CONTEXT);
    case ObjectType::kernel:
        return ask<cl_context>(next.clGetKernelInfo, static_cast<cl_kernel>(handle), CL_KERNEL_CONTEXT);
    case ObjectType::event:
        return ask<cl_context>(next.clGetEventInfo, static_cast<cl_event>(handle), CL_EVENT_CONTEXT);
    default:
        return nullptr;
    }
}

} // namespace

Explanation::Explanation(const TracedCall& call, Recorder& recorder, Objects& objects, Launches& launches)
    : call_(call), recorder_(recorder), objects_(objects), launches_(launches) {
    if (!check_handles()) {
        return;
    }
    if (call.info.action == Action::query) {
        is_complete_ = check_query();
        return;
    }
    check_contexts();
    if (call.info.action == Action::launch) {
        is_complete_ = check_launch();
    } else if (const auto set = call.as<api::clSetKernelArg>()) {
        is_complete_ = check_argument(*set);
    } else if (const auto part = call.as<api::clCreateSubBuffer>()) {
        is_complete_ = check_sub_buffer(*part);
    } else if (call.info.makes == ObjectType::memory) {
        is_complete_ = check_buffer() || check_image();
    } else if (call.info.makes_allocation()) {
        check_allocation();
    } else if (std::ranges::count(call.info.parameters(), Kind::svm, &Parameter::kind) > 0) {
        is_complete_ = check_pointers();
    } else if (call.info.enqueues() && call.handle<cl_mem>() != nullptr) {
        is_complete_ = check_transfer();
    } else if (call.info.makes == ObjectType::queue) {
        is_complete_ = check_queue();
    } else if (call.info.action == Action::build) {
        is_complete_ = check_build();
    } else if (const auto create = call.as<api::clCreateKernel>()) {
        is_complete_ = check_kernel_name(*create);
    } else {
        is_complete_ = check_other();
    }
    note_resources();
    note_meaning();
}

std::optional<Object> Explanation::object(const void* handle) const {
    const std::lock_guard lock(objects_.mutex);
    const Object* const found = objects_.find(handle);
    return found != nullptr ? std::optional(*found) : std::nullopt;
}

/// Returns whether the driver may safely be asked about it.
bool Explanation::check_handle(const Parameter& parameter, const void* handle) {
    const bool is_listed = parameter.kind == Kind::handles;
    const bool is_awaited = is_listed && parameter.object == ObjectType::event && call_.info.enqueues();
    const cl_int code = is_awaited ? CL_INVALID_EVENT_WAIT_LIST : code_for_invalid(parameter.object);
    const std::string name = fmt::format("{}`{}`", is_listed ? "an entry of " : "", parameter.name);
    // A query may leave out its platform or its device, and so may shared memory.
    if (parameter.object <= ObjectType::device &&
        (handle != nullptr || call_.info.action == Action::query || call_.entry == Entry::clSharedMemAllocINTEL)) {
        return true;
    }
    const std::optional<Object> known = object(handle);
    if (handle == nullptr || !known) {
        const std::lock_guard lock(objects_.mutex);
        cause = objects_.failed_to_make.at(static_cast<std::size_t>(parameter.object));
    }
    if (!require(handle != nullptr, code, "{} is NULL", name)) {
        has_null_handle = true;
        return false;
    }
    if (!known) {
        suspect(false, code, "{} is no {} that the program holds", name, Object{parameter.object}.kind());
        return false;
    }
    // A call that lets go of an object has been counted already.
    return require(known->type == parameter.object, code, "{} is a {}, and not a {}", name, known->kind(),
                   Object{parameter.object}.kind()) &&
           known->held;
}

bool Explanation::check_handles() {
    bool are_sound = true;
    for (ParameterIndex index = 0; index < call_.info.parameter_count; ++index) {
        const Parameter& parameter = call_.info.all_parameters[index];
        if (parameter.kind == Kind::handles) {
            const bool is_awaited = index == call_.info.wait_list && call_.info.enqueues();
            const std::size_t count = call_.length_of(index);
            are_sound = require((count == 0) == (call_.get<void*>(index) == nullptr),
                                is_awaited ? CL_INVALID_EVENT_WAIT_LIST : CL_INVALID_VALUE,
                                "`{}` is {}, and `{}` is {}NULL", call_.info.all_parameters[parameter.length].name,
                                count, parameter.name, count == 0 ? "not " : "") &&
                        are_sound;
        }
    }
    call_.for_each_handle([&](const Parameter& parameter, const void* handle) {
        are_sound = check_handle(parameter, handle) && are_sound;
    });
    return are_sound;
}

void Explanation::check_contexts() {
    std::string_view first;
    call_.for_each_handle([&](const Parameter& parameter, void* handle) {
        cl_context context = context_of(parameter.object, handle);
        if (context_ == nullptr) {
            context_ = context;
            first = parameter.name;
        }
        require(context == nullptr || context == context_, CL_INVALID_CONTEXT,
                "`{}` belongs to another context than `{}`", parameter.name, first);
        if (parameter.object == ObjectType::event && parameter.kind == Kind::handles) {
            const cl_int status = status_of(static_cast<cl_event>(handle));
            if (status < 0) {
                remarks_.push_back(
                    fmt::format("An event in `{}` had failed, with the status {}.", parameter.name, status));
            }
        }
    });
    if (context_ != nullptr) {
        devices_ = ask_list<cl_device_id>(next.clGetContextInfo, context_, cl_uint{CL_CONTEXT_DEVICES});
    }
    auto* const queue = call_.handle<cl_command_queue>();
    device_ = queue != nullptr   ? ask<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE)
              : devices_.empty() ? nullptr
                                 : devices_.front();
    if (const auto on = object(queue); on && on->queue && call_.info.enqueues()) {
        require(!on->queue->is_on_device, CL_INVALID_COMMAND_QUEUE,
                "`queue` is a device queue, which takes no commands from the host");
    }
    call_.for_each_handle([&](const Parameter& parameter, void* handle) {
        if (parameter.object == ObjectType::device && context_ != nullptr && handle != nullptr) {
            suspect(std::ranges::count(devices_, handle) > 0, CL_INVALID_DEVICE,
                    "`{}` is not among the context's devices", parameter.name);
        }
    });
}

void Explanation::note_resources() {
    const cl_int status = call_.status;
    if (device_ == nullptr || (status != CL_SUCCESS && status != CL_OUT_OF_RESOURCES &&
                               status != CL_OUT_OF_HOST_MEMORY && status != CL_MEM_OBJECT_ALLOCATION_FAILURE)) {
        return;
    }
    remarks_.push_back(fmt::format(
        "The program holds {} of memory objects, and the device has {} (CL_DEVICE_GLOBAL_MEM_SIZE).",
        size_text(recorder_.record.activity.memory), size_text(device_info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE))));
    if (const auto create = call_.as<api::clCreateBuffer>(); create || call_.info.makes_allocation()) {
        remarks_.push_back(
            fmt::format("It asked for {} more.",
                        size_text(create ? create->size : call_.get<std::size_t>(call_.info.returned_size))));
    }
    if (call_.info.action == Action::launch) {
        const auto of_kernel = [&]<class T>(T value, cl_kernel_work_group_info name) {
            next.clGetKernelWorkGroupInfo(call_.handle<cl_kernel>(), device_, name, sizeof(value), &value, nullptr);
            return value;
        };
        remarks_.push_back(fmt::format("The kernel needs {} of local memory, of the device's {}, and {} of private "
                                       "memory for each work-item. It allows "
                                       "work-groups of {}, and the device {}.",
                                       size_text(of_kernel(cl_ulong{}, CL_KERNEL_LOCAL_MEM_SIZE)),
                                       size_text(device_info<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE)),
                                       size_text(of_kernel(cl_ulong{}, CL_KERNEL_PRIVATE_MEM_SIZE)),
                                       of_kernel(std::size_t{}, CL_KERNEL_WORK_GROUP_SIZE),
                                       device_info<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)));
    }
}

void Explanation::note_meaning() {
    if (call_.status == CL_INVALID_BINARY) {
        remarks_.emplace_back("A binary suits only the device and the version of the driver that made it. Clear the "
                              "program's kernel cache.");
    }
    if (call_.status == CL_INVALID_KERNEL_DEFINITION && devices_.size() > 1) {
        remarks_.push_back(fmt::format("The kernel must have the same arguments on each of the context's {} devices "
                                       "that it is built for. Look for macros or options that differ between them.",
                                       devices_.size()));
    }
    if (const auto map = call_.as<api::clEnqueueMapBuffer>(); map && call_.status == CL_MAP_FAILURE) {
        remarks_.push_back(fmt::format("The driver could not map {} into the host's address space. Map less at a "
                                       "time, or make the buffer with CL_MEM_ALLOC_HOST_PTR.",
                                       size_text(map->size)));
    }
}

Validity Explanation::validity() const {
    if (!breaches_.empty()) {
        return Validity::invalid;
    }
    return is_complete_ && !has_doubt_ && remarks_.empty() ? Validity::valid : Validity::unknown;
}

std::string Explanation::broken_rule() const {
    constexpr std::size_t longest_rule = 4096;
    // A call may break several, and the driver's code says which it noticed.
    const auto noticed = std::ranges::find(breaches_, call_.status, &std::pair<cl_int, std::string>::first);
    return breaches_.empty()
               ? ""
               : (noticed != breaches_.end() ? *noticed : breaches_.front()).second.substr(0, longest_rule);
}

} // namespace cldoctor::trace
