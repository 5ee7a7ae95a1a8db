#include "cldoctor/queue/kernel.hpp"

#include <algorithm>
#include <mutex>

#include "context_state.hpp"

namespace cldoctor::queue {

enum class ParameterType { other, integer, single_precision, double_precision };

namespace {

ParameterType scalar_named(std::string_view name) {
    constexpr std::array<std::string_view, 8> integers{"char", "uchar", "short", "ushort",
                                                       "int",  "uint",  "long",  "ulong"};
    return name == "float"                          ? ParameterType::single_precision
           : name == "double"                       ? ParameterType::double_precision
           : std::ranges::count(integers, name) > 0 ? ParameterType::integer
                                                    : ParameterType::other;
}

} // namespace

struct Kernel::State {
    State(Context home, cl::Kernel native, std::string own_name)
        : context(std::move(home)), kernel(std::move(native)), name(std::move(own_name)) {
        check(clGetKernelInfo(kernel(), CL_KERNEL_NUM_ARGS, sizeof(argument_count), &argument_count, nullptr),
              "clGetKernelInfo");
        parameter_types.resize(argument_count);
        for (cl_uint index = 0; index < argument_count && detail::has_1_2(context.device()); ++index) {
            // A driver need not know, as for a program that was loaded as a binary.
            std::array<char, 16> type{};
            if (clGetKernelArgInfo(kernel(), index, CL_KERNEL_ARG_TYPE_NAME, type.size() - 1, type.data(), nullptr) ==
                CL_SUCCESS) {
                parameter_types[index] = scalar_named(type.data());
            }
        }
    }

    /// clSetKernelArg compares only sizes, so it would take the bits of 3 for a float.
    cl_int set_number(cl_uint index, const void* value, const detail::ArgumentType& type) const {
        const ParameterType wanted = parameter_types[index];
        if (wanted == ParameterType::integer && type.is_real) {
            throw Error("argument " + std::to_string(index) + " of " + subject +
                        " is an integer, and was given a floating-point number");
        }
        if (wanted == ParameterType::single_precision && !(type.is_real && type.size == sizeof(cl_float))) {
            const auto converted = static_cast<cl_float>(type.as_double(value));
            return clSetKernelArg(kernel(), index, sizeof(converted), &converted);
        }
        if (wanted == ParameterType::double_precision) {
            const cl_double converted = type.as_double(value);
            return clSetKernelArg(kernel(), index, sizeof(converted), &converted);
        }
        return clSetKernelArg(kernel(), index, type.size, value);
    }

    void check_launch(const Slot& slot, const Range& range, std::size_t given) const {
        if (slot.context.native()() != context.native()()) {
            throw Error(subject + " was built for another context");
        }
        if (given != argument_count) {
            throw Error(subject + " takes " + std::to_string(argument_count) + " arguments, and was given " +
                        std::to_string(given));
        }
        const unsigned dimensions = range.global.dimensions;
        if (dimensions == 0 || (range.local.dimensions != 0 && range.local.dimensions != dimensions) ||
            (dimensions < 2 && range.offset.along[1] != 0) || (dimensions < 3 && range.offset.along[2] != 0)) {
            throw Error("the sizes and the offset of a launch of " + subject + " differ in their dimensions");
        }
    }

    void set_argument(const Context& in, cl_uint index, const void* value, detail::ArgumentType type) {
        cl_int status = CL_SUCCESS;
        if (type.kind == detail::ArgumentType::buffer) {
            held.push_back(static_cast<const UntypedBuffer*>(value)->native(in));
            status = clSetKernelArg(kernel(), index, sizeof(cl_mem), &(*held.back())());
        } else if (type.kind == detail::ArgumentType::memory) {
            status = clSetKernelArg(kernel(), index, sizeof(cl_mem), &(*static_cast<const cl::Memory*>(value))());
        } else if (type.kind == detail::ArgumentType::local) {
            status = clSetKernelArg(kernel(), index, static_cast<const Local*>(value)->bytes, nullptr);
        } else if (type.as_double != nullptr) {
            status = set_number(index, value, type);
        } else {
            status = clSetKernelArg(kernel(), index, type.size, value);
        }
        if (status != CL_SUCCESS) {
            throw DeviceError("clSetKernelArg for argument " + std::to_string(index) + " of " + subject, status);
        }
    }

    Context context;
    cl::Kernel kernel;
    std::string name;
    std::string subject = "kernel \"" + name + "\"";
    cl_uint argument_count = 0;
    std::vector<ParameterType> parameter_types;
    std::mutex mutex; ///< Held from the first argument to the enqueue.
    /// Setting an argument retains nothing, and another thread may release the buffer.
    std::vector<std::shared_ptr<const cl::Buffer>> held;
};

Kernel::Kernel(const Context& context, cl::Kernel kernel, std::string name)
    : state_(std::make_shared<State>(context, std::move(kernel), std::move(name))) {}

const std::string& Kernel::name() const { return state_->name; }

const Context& Kernel::context() const { return state_->context; }

Queue<Kernel> Kernel::queue() const {
    return Queue<Kernel>(detail::make_node({.name = name(), .value = detail::value_of(*this)}));
}

void Kernel::enqueue(Slot& slot, const Range& range, detail::Values arguments,
                     std::span<const detail::ArgumentType> types) const {
    State& state = *state_;
    state.check_launch(slot, range, arguments.size());
    if (range.global.count() == 0) {
        return;
    }
    slot.subject = state.subject;
    const std::lock_guard lock(state.mutex);
    const std::unique_ptr<State, void (*)(State*)> holding(&state, [](State* own) { own->held.clear(); });
    for (cl_uint index = 0; index < arguments.size(); ++index) {
        state.set_argument(slot.context, index, arguments[index].get(), types[index]);
    }
    const bool has_offset = range.offset.along != Index().along;
    const cl_int status = clEnqueueNDRangeKernel(
        slot.queue, state.kernel(), range.global.dimensions, has_offset ? range.offset.along.data() : nullptr,
        range.global.along.data(), range.local.dimensions > 0 ? range.local.along.data() : nullptr, slot.wait_count,
        slot.wait_list, slot.event);
    if (status != CL_SUCCESS) {
        throw DeviceError("clEnqueueNDRangeKernel for " + state.subject, status);
    }
}

detail::NodePtr detail::launch_node(std::vector<NodePtr> children, std::span<const ArgumentType> types) {
    const Node& target = *children.front();
    const bool is_named =
        (target.kind == NodeKind::constant || target.kind == NodeKind::command) && !target.name.empty();
    return make_node({.kind = NodeKind::command,
                      .name = is_named ? target.name : "launch",
                      .children = std::move(children),
                      .issue = [types](Slot& slot, Values values) {
                          as<Kernel>(values[0]).enqueue(slot, as<Range>(values[1]), values.subspan(2), types);
                          return Value();
                      }});
}

} // namespace cldoctor::queue
