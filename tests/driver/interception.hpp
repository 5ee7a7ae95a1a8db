#pragma once

// Ways for a defect to change one part of a call and pass the rest on.

#include <map>
#include <tuple>
#include <vector>

#include "faulty_driver.hpp"

namespace faulty {

using Calls = cl_icd_dispatch;
using WaitList = std::vector<cl_event>;

/// Lets `Edit` change the arguments, which it takes by reference, before the real call.
template <auto slot, class Edit> void edit_arguments(Edit) {
    table.*slot = [](auto... arguments) {
        Edit{}(arguments...);
        return (real.*slot)(arguments...);
    };
}

/// Lets `Edit` change a well-formed wait list, given the queue. Malformed lists go on to be refused.
template <auto slot, class Edit> void edit_wait_list(Edit) {
    table.*slot = [](auto... arguments) {
        std::tuple all{arguments...};
        constexpr std::size_t total = sizeof...(arguments);
        // Maps end in a status pointer, after the event.
        constexpr bool is_map = std::is_same_v<std::tuple_element_t<total - 1, decltype(all)>, cl_int*>;
        cl_uint& count = std::get<total - (is_map ? 4 : 3)>(all);
        const cl_event*& list = std::get<const cl_event*>(all);
        WaitList events;
        if ((count == 0) == (list == nullptr)) {
            events.assign(list, list + count);
            Edit{}(std::get<0>(all), events);
            count = static_cast<cl_uint>(events.size());
            list = events.empty() ? nullptr : events.data();
        }
        return std::apply(real.*slot, all);
    };
}

/// Lets `Edit` change the answer, of type `Value`, that a query about an object gives for `wanted`.
template <auto slot, cl_uint wanted, class Value, class Edit> void edit_answer(Edit) {
    table.*slot = [](auto object, cl_uint name, size_t capacity, void* out, size_t* size) {
        const cl_int status = (real.*slot)(object, name, capacity, out, size);
        if (status == CL_SUCCESS && name == wanted && out != nullptr) {
            Edit{}(object, *static_cast<Value*>(out));
        }
        return status;
    };
}

template <class Value, class Query, class Object> Value ask(Query query, Object object, cl_uint name) {
    Value value[1] = {};
    query(object, name, sizeof(value), value, nullptr);
    return value[0];
}

inline cl_command_type type_of(cl_event event) {
    return ask<cl_command_type>(real.clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
}

inline cl_int status_of(cl_event event) {
    return ask<cl_int>(real.clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

inline cl_command_queue queue_of(cl_event event) {
    return ask<cl_command_queue>(real.clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
}

inline cl_context context_of(cl_command_queue queue) {
    return ask<cl_context>(real.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
}

inline cl_device_id device_of(cl_command_queue queue) {
    return ask<cl_device_id>(real.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
}

inline bool has_property(cl_command_queue queue, cl_command_queue_properties property) {
    return (ask<cl_command_queue_properties>(real.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) & property) != 0;
}

inline bool is_out_of_order(cl_command_queue queue) {
    return has_property(queue, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

inline void drop_other_queues(cl_command_queue queue, WaitList& events) {
    std::erase_if(events, [queue](cl_event event) { return queue_of(event) != nullptr && queue_of(event) != queue; });
}

/// Lets `Edit` change a program's source, which it is given in one piece.
template <class Edit> void edit_source(Edit) {
    table.clCreateProgramWithSource = [](cl_context context, cl_uint count, const char** strings, const size_t* lengths,
                                         cl_int* status) {
        std::string source;
        for (cl_uint index = 0; strings != nullptr && index < count && strings[index] != nullptr; ++index) {
            const bool counted = lengths != nullptr && lengths[index] != 0;
            source += counted ? std::string(strings[index], lengths[index]) : std::string(strings[index]);
        }
        Edit{}(source);
        const char* text = source.c_str();
        return real.clCreateProgramWithSource(context, 1, &text, nullptr, status);
    };
}

/// Has the compiler take `name`, wherever a program uses it, for `meaning`.
inline void redefine(std::string& source, const std::string& name, const std::string& meaning) {
    const std::string bare = name.substr(0, name.find('('));
    if (source.find(bare) != std::string::npos) {
        source.insert(0, "#undef " + bare + "\n#define " + name + " " + meaning + "\n#line 1\n");
    }
}

/// For a defect whose argument names a call: how to plant it in each call that it suits.
using ByCall = std::map<std::string, void (*)()>;

} // namespace faulty
