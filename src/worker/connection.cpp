#include "worker/connection.hpp"

#include <CL/cl_ext.h>

#include "opencl/errors.hpp"
#include "opencl/version.hpp"
#include "system/files.hpp"
#include "system/supervision.hpp"
#include "worker/seam.hpp"

namespace cldoctor {
namespace {

// Bounds on what a confused driver can make the worker allocate.
constexpr cl_uint most_objects = 256;
constexpr std::size_t largest_answer = std::size_t{256} * 1024;

void* const* dispatch_table_of(cl_platform_id platform) { return *reinterpret_cast<void* const* const*>(platform); }

/// Under cl_khr_icd 2.0 the first slot holds a tag, and functions are had by name.
bool hands_out_functions(cl_platform_id platform) {
    constexpr auto tag = static_cast<std::uintptr_t>(0x4F50454E434C3331);
    return reinterpret_cast<std::uintptr_t>(dispatch_table_of(platform)[0]) == tag;
}

template <class Getter, class Object>
std::optional<std::string> query_with(Getter getter, Object object, cl_uint name, std::size_t size) {
    if (size == 0 && (getter(object, name, 0, nullptr, &size) != CL_SUCCESS || size > largest_answer)) {
        return std::nullopt;
    }
    // The spare room absorbs a terminator that the driver forgot to count.
    std::string bytes(size + 64, '\0');
    if (size > 0 && getter(object, name, size, bytes.data(), nullptr) != CL_SUCCESS) {
        return std::nullopt;
    }
    bytes.resize(size);
    return bytes;
}

bool refuse(Survey& survey, State state, std::string why) {
    survey.state = state;
    survey.error = std::move(why);
    return false;
}

} // namespace

std::optional<Connection> Connection::open(const Job& job, Channel& channel, Survey& survey) {
    channel.enter(Stage::loading);
    for (const std::string& name : job.program_libraries) {
        const system::Library first(name, system::Binding::program);
    }
    for (const std::string& name : job.drivers_first) {
        const system::Library first(name, system::Binding::lazy);
        channel.enter(Stage::loading);
    }
    Connection connection({job.library, job.bind_now ? system::Binding::now : system::Binding::lazy}, job.is_loader);
    system::reclaim_fault_handlers();
    survey.library = job.library;
    if (!connection.library_.loaded()) {
        refuse(survey, State::not_loaded, connection.library_.error());
        return std::nullopt;
    }
    survey.library = connection.library_.path();
    channel.send({.survey = survey});
    channel.enter(Stage::listing);
    if (job.is_loader) {
        seam::forward_by_name([&](const char* name) { return connection.library_.symbol(name); });
    } else if (!connection.wire_driver(survey)) {
        return std::nullopt;
    }
    return connection.find_platforms(survey) ? std::optional(connection) : std::nullopt;
}

void* Connection::extension_function(const char* name) const {
    void* const found = clGetExtensionFunctionAddress(name);
    return found != nullptr ? found : library_.symbol(name);
}

bool Connection::wire_driver(Survey& survey) const {
    if (library_.symbol("clGetExtensionFunctionAddress") == nullptr) {
        return refuse(survey, State::not_a_driver, "it does not export clGetExtensionFunctionAddress");
    }
    seam::forward_one(Entry::clGetExtensionFunctionAddress, library_.symbol("clGetExtensionFunctionAddress"));
    void* const get_platforms = extension_function("clIcdGetPlatformIDsKHR");
    if (get_platforms == nullptr) {
        return refuse(survey, State::not_a_driver, "it has no clIcdGetPlatformIDsKHR; it may be a loader");
    }
    survey.exports_platform_info = extension_function("clGetPlatformInfo") != nullptr;
    seam::forward_one(Entry::clGetPlatformIDs, get_platforms);
    return true;
}

bool Connection::find_platforms(Survey& survey) {
    cl_uint count = 0;
    cl_int status = clGetPlatformIDs(0, nullptr, &count);
    if (status == CL_SUCCESS && count > 0) {
        platforms_.resize(std::min(count, most_objects));
        status = clGetPlatformIDs(static_cast<cl_uint>(platforms_.size()), platforms_.data(), nullptr);
    }
    system::reclaim_fault_handlers();
    if (status != CL_SUCCESS || count == 0) {
        return refuse(survey, State::no_platform,
                      "clGetPlatformIDs returns " + (status == CL_SUCCESS ? "none" : error_name(status)));
    }
    std::erase_if(platforms_, [&](cl_platform_id platform) {
        return platform == nullptr || (!is_loader_ && dispatch_table_of(platform) == nullptr);
    });
    return !platforms_.empty() || refuse(survey, State::not_a_driver, "its platform is null or has no dispatch table");
}

int Connection::select(cl_platform_id platform) const {
    if (!is_loader_ && hands_out_functions(platform)) {
        using Find = void*(CL_API_CALL*)(cl_platform_id, const char*);
        using Attach = cl_int(CL_API_CALL*)(cl_platform_id, void*);
        seam::forward_by_dispatch_table(nullptr);
        const auto find = reinterpret_cast<Find>(extension_function("clIcdGetFunctionAddressForPlatformKHR"));
        const auto attach = reinterpret_cast<Attach>(extension_function("clIcdSetPlatformDispatchDataKHR"));
        seam::forward_by_name([&](const char* name) { return find != nullptr ? find(platform, name) : nullptr; });
        seam::forward_one(Entry::clGetExtensionFunctionAddress, library_.symbol("clGetExtensionFunctionAddress"));
        if (attach != nullptr) {
            // The driver only copies this pointer into its objects.
            static int dispatch_data = 0;
            attach(platform, &dispatch_data);
        }
    } else if (!is_loader_) {
        seam::forward_by_dispatch_table(platform);
    }
    const int version = parse_version(query_text(platform, CL_PLATFORM_VERSION)).value_or(version_of(1, 0));
    seam::limit_to_version(version);
    return version;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_int& status) {
    cl_uint count = 0;
    status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
    std::vector<cl_device_id> devices(status == CL_SUCCESS ? std::min(count, most_objects) : 0);
    if (!devices.empty()) {
        status =
            clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, static_cast<cl_uint>(devices.size()), devices.data(), nullptr);
    }
    std::erase_if(devices, [&](cl_device_id device) { return device == nullptr || status != CL_SUCCESS; });
    system::reclaim_fault_handlers();
    return devices;
}

std::optional<std::string> query(cl_platform_id platform, cl_uint name, std::size_t size) {
    return query_with(clGetPlatformInfo, platform, name, size);
}

std::optional<std::string> query(cl_device_id device, cl_uint name, std::size_t size) {
    return query_with(clGetDeviceInfo, device, name, size);
}

} // namespace cldoctor
