// The test driver's plumbing: reading the plan, and getting between programs and the real driver.

#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <tuple>
#include <vector>

#include <dlfcn.h>

#include "faulty_driver.hpp"

namespace faulty {

cl_icd_dispatch real;
cl_icd_dispatch table;

namespace {

struct Plan {
    std::string underneath = "libpocl.so.2";
    std::multimap<std::string, std::pair<std::string, std::string>> troubles;
    std::map<std::string, cl_int> refusals;
    std::vector<std::pair<std::string, std::string>> defects;
};

cl_icd_dispatch raw;     // The real driver's own table.
cl_icd_dispatch outward; // What objects point to: troubles first, then `table`.
struct {
    cl_icd_dispatch* dispatch = &outward;
} own_platform;
cl_platform_id real_platform = nullptr;

cl_platform_id platform_handle() { return reinterpret_cast<cl_platform_id>(&own_platform); }

const Plan& plan() {
    static const Plan& read = *[] {
        auto* result = new Plan;
        Dl_info self{};
        dladdr(&outward, &self);
        std::ifstream file(std::string(self.dli_fname) + ".plan");
        for (std::string line; std::getline(file, line);) {
            std::istringstream words(line);
            std::string first;
            std::string place;
            std::string kind;
            std::string rest;
            words >> first;
            if (first == "at") {
                words >> place >> kind;
            }
            std::getline(words >> std::ws, rest);
            if (first == "at") {
                result->troubles.insert({place, {kind, rest}});
            } else if (first == "refuses") {
                result->refusals[rest.substr(0, rest.find(' '))] = std::stoi(rest.substr(rest.find(' ')));
            } else if (first == "over") {
                result->underneath = rest;
            } else if (!first.empty()) {
                result->defects.emplace_back(first, rest);
            }
        }
        return result;
    }();
    return read;
}

auto& known_defects() {
    static std::map<std::string, void (*)(const std::string&)> defects;
    return defects;
}

std::set<std::string>& withheld_functions() {
    static std::set<std::string> names;
    return names;
}

void reach(const char* place) {
    const auto [first, last] = plan().troubles.equal_range(place);
    for (auto trouble = first; trouble != last; ++trouble) {
        cause_trouble(trouble->second.first, trouble->second.second);
    }
}

template <class T>
constexpr bool is_object =
    std::is_same_v<T, cl_context> || std::is_same_v<T, cl_command_queue> || std::is_same_v<T, cl_mem> ||
    std::is_same_v<T, cl_program> || std::is_same_v<T, cl_kernel> || std::is_same_v<T, cl_event> ||
    std::is_same_v<T, cl_sampler> || std::is_same_v<T, cl_device_id>;

/// Every object starts with its dispatch table, so replacing that pointer is all the wrapping needed.
template <class T> void adopt(T object) {
    if constexpr (is_object<T>) {
        if (object != nullptr) {
            *reinterpret_cast<cl_icd_dispatch**>(object) = &outward;
        }
    } else if constexpr (std::is_same_v<T, cl_event*>) {
        adopt(object != nullptr ? *object : nullptr);
    }
}

template <class T> T inward(T argument) {
    if constexpr (std::is_same_v<T, cl_platform_id>) {
        return real_platform;
    } else {
        return argument;
    }
}

template <class T> void give_status([[maybe_unused]] T argument, [[maybe_unused]] cl_int status) {
    if constexpr (std::is_same_v<T, cl_int*>) {
        if (argument != nullptr) {
            *argument = status;
        }
    }
}

template <auto slot, class Function> struct Link;

template <auto slot, class Result, class... Arguments> struct Link<slot, Result (*)(Arguments...)> {
    static inline const char* name = nullptr;

    static Result to_driver(Arguments... arguments) {
        if constexpr (std::is_void_v<Result>) {
            (raw.*slot)(inward(arguments)...);
        } else {
            const Result result = (raw.*slot)(inward(arguments)...);
            adopt(result);
            if (std::is_same_v<Result, cl_int> == (result == Result{})) {
                const auto adopt_event = [](auto argument) {
                    if constexpr (std::is_same_v<decltype(argument), cl_event*>) {
                        adopt(argument);
                    }
                };
                (adopt_event(arguments), ...);
            }
            return result;
        }
    }

    static Result from_program(Arguments... arguments) {
        reach(name);
        if (const auto refusal = plan().refusals.find(name); refusal != plan().refusals.end()) {
            if constexpr (std::is_same_v<Result, cl_int>) {
                return refusal->second;
            } else if constexpr (std::is_pointer_v<Result>) {
                (give_status(arguments, refusal->second), ...);
                return nullptr;
            }
        }
        return (table.*slot)(arguments...);
    }
};

void link_calls() {
#define CL_ENTRY(function, ...)                                                                                        \
    {                                                                                                                  \
        using Own = Link<&cl_icd_dispatch::function, decltype(cl_icd_dispatch::function)>;                             \
        Own::name = #function;                                                                                         \
        real.function = Own::to_driver;                                                                                \
    }
#include "opencl/entry_points.def"
#undef CL_ENTRY
}

/// A slot that a defect has emptied stays empty for programs.
void publish_calls() {
    outward.clCreateFromGLBuffer = table.clCreateFromGLBuffer;
#define CL_ENTRY(function, ...)                                                                                        \
    outward.function = table.function == nullptr                                                                       \
                           ? nullptr                                                                                   \
                           : Link<&cl_icd_dispatch::function, decltype(cl_icd_dispatch::function)>::from_program;
#include "opencl/entry_points.def"
#undef CL_ENTRY
}

/// The platform is the one object that is not shared with the real driver, which may be registered too.
void stand_in_for_platform() {
    real.clGetPlatformInfo = [](cl_platform_id, cl_platform_info name, size_t capacity, void* out, size_t* size) {
        return name == CL_PLATFORM_NAME ? answer_text("Test platform", capacity, out, size)
                                        : raw.clGetPlatformInfo(real_platform, name, capacity, out, size);
    };
    real.clGetDeviceIDs = [](cl_platform_id, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                             cl_uint* count) {
        cl_uint found = 0;
        const cl_int status = raw.clGetDeviceIDs(real_platform, type, capacity, devices, &found);
        for (cl_uint index = 0; status == CL_SUCCESS && devices != nullptr && index < std::min(found, capacity);
             ++index) {
            adopt(devices[index]);
        }
        if (count != nullptr) {
            *count = found;
        }
        return status;
    };
    real.clGetDeviceInfo = [](cl_device_id device, cl_device_info name, size_t capacity, void* out, size_t* size) {
        cl_platform_id platform = platform_handle();
        return name == CL_DEVICE_PLATFORM ? answer(&platform, sizeof(void*), capacity, out, size)
                                          : raw.clGetDeviceInfo(device, name, capacity, out, size);
    };
    real.clCreateContext = [](const cl_context_properties*, cl_uint count, const cl_device_id* devices,
                              void (*notify)(const char*, const void*, size_t, void*), void* data, cl_int* status) {
        cl_context context = raw.clCreateContext(nullptr, count, devices, notify, data, status);
        adopt(context);
        return context;
    };
}

void plant_defects() {
    for (const auto& [name, argument] : plan().defects) {
        known_defects().at(name)(argument);
    }
}

void start() {
    void* library = dlopen(plan().underneath.c_str(), RTLD_LAZY | RTLD_LOCAL);
    using Lookup = void* (*)(const char*);
    const auto lookup =
        library != nullptr ? reinterpret_cast<Lookup>(dlsym(library, "clGetExtensionFunctionAddress")) : nullptr;
    if (lookup != nullptr) {
        reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"))(1, &real_platform, nullptr);
    }
    if (real_platform != nullptr) {
        raw = **reinterpret_cast<cl_icd_dispatch**>(real_platform);
        link_calls();
        stand_in_for_platform();
        table = real;
        plant_defects();
        publish_calls();
    }
    (void)std::atexit([] { reach("exit"); });
}

void ensure_started() {
    static std::once_flag started;
    std::call_once(started, start);
}

cl_int get_platforms(cl_uint capacity, cl_platform_id* platforms, cl_uint* count) {
    reach("platforms");
    if (count != nullptr) {
        *count = real_platform != nullptr ? 1 : 0;
    }
    if (platforms != nullptr && capacity > 0) {
        platforms[0] = platform_handle();
    }
    return real_platform != nullptr ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

[[gnu::constructor]] void on_load() { reach("load"); }

} // namespace

cl_int answer(const void* value, std::size_t size, std::size_t capacity, void* out, std::size_t* size_out) {
    if (out != nullptr && capacity < size) {
        return CL_INVALID_VALUE;
    }
    if (out != nullptr) {
        std::memcpy(out, value, size);
    }
    if (size_out != nullptr) {
        *size_out = size;
    }
    return CL_SUCCESS;
}

cl_int answer_text(const std::string& text, std::size_t capacity, void* out, std::size_t* size_out) {
    return answer(text.c_str(), text.size() + 1, capacity, out, size_out);
}

void withhold_function(const std::string& name) { withheld_functions().insert(name); }

bool add_defect(const char* name, void (*plant)(const std::string&)) {
    return known_defects().emplace(name, plant).second;
}

} // namespace faulty

extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(const char* func_name) {
    faulty::ensure_started();
    const std::string name = func_name;
    if (faulty::withheld_functions().contains(name)) {
        return nullptr;
    }
    if (name == "clIcdGetPlatformIDsKHR") {
        return reinterpret_cast<void*>(faulty::get_platforms);
    }
    return name == "clGetPlatformInfo" ? reinterpret_cast<void*>(faulty::outward.clGetPlatformInfo) : nullptr;
}
