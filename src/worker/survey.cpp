#include <CL/cl_ext.h>

#include "opencl/errors.hpp"
#include "opencl/properties.hpp"
#include "opencl/version.hpp"
#include "worker/connection.hpp"
#include "worker/seam.hpp"
#include "worker/tasks.hpp"

namespace cldoctor {
namespace {

/// Asks only for what the object's version or extensions promise.
template <class Object>
Properties properties_of(Object object, std::span<const Property> table, int version, cl_uint extensions_query) {
    const Strings extensions = split(query_text(object, extensions_query), " ");
    Properties properties;
    for (const Property& property : table) {
        if ((property.since != 0 && property.since <= version) || includes(extensions, property.extension)) {
            // Wine crashes when it is asked for only the size of some flags.
            const auto bytes =
                query(object, property.id, property.type == PropertyType::flags ? sizeof(cl_bitfield) : 0);
            const PropertyValue value = bytes ? decode_property(property, *bytes) : PropertyValue{};
            properties.emplace_back(property.name, value);
        }
    }
    return properties;
}

std::string type_of(cl_device_id device) {
    const auto type = info<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE);
    if ((type & CL_DEVICE_TYPE_GPU) != 0) {
        return "gpu";
    }
    if ((type & CL_DEVICE_TYPE_CPU) != 0) {
        return "cpu";
    }
    return (type & CL_DEVICE_TYPE_ACCELERATOR) != 0 ? "accelerator" : "custom";
}

std::vector<cl_device_id> list_devices(const Connection& connection, Survey& survey) {
    std::vector<cl_device_id> handles;
    for (cl_platform_id platform : connection.platforms()) {
        connection.select(platform);
        Platform& listed = survey.platforms.emplace_back(Platform{.name = query_text(platform, CL_PLATFORM_NAME),
                                                                  .version = query_text(platform, CL_PLATFORM_VERSION),
                                                                  .library = system::library_of_platform(platform)});
        std::size_t index = 0;
        for (cl_device_id device : devices_of(platform, listed.devices_status)) {
            survey.devices.push_back({.name = query_text(device, CL_DEVICE_NAME),
                                      .type = type_of(device),
                                      .version = query_text(device, CL_DEVICE_VERSION),
                                      .driver_version = query_text(device, CL_DRIVER_VERSION),
                                      .platform = survey.platforms.size() - 1,
                                      .index = index++});
            handles.push_back(device);
        }
    }
    survey.state = handles.empty() ? State::no_device : State::ok;
    if (handles.empty()) {
        const cl_int status = survey.platforms.front().devices_status;
        survey.error = "clGetDeviceIDs returns " + (status == CL_SUCCESS ? "none" : error_name(status));
    }
    return handles;
}

void add_properties(const Connection& connection, const std::vector<cl_device_id>& handles, Survey& survey) {
    for (std::size_t platform = 0; platform < survey.platforms.size(); ++platform) {
        cl_platform_id handle = connection.platforms()[platform];
        const int version = connection.select(handle);
        survey.platforms[platform].properties =
            properties_of(handle, platform_properties(), version, CL_PLATFORM_EXTENSIONS);
        for (std::size_t index = 0; index < handles.size(); ++index) {
            if (Device& device = survey.devices[index]; device.platform == platform) {
                const int own = std::min(version, parse_version(device.version).value_or(version));
                device.properties = properties_of(handles[index], device_properties(), own, CL_DEVICE_EXTENSIONS);
            }
        }
    }
}

} // namespace

ExitMode survey_task(const Job& job, Channel& channel) {
    Survey survey;
    if (const auto connection = Connection::open(job, channel, survey)) {
        const auto handles = list_devices(*connection, survey);
        if (job.with_properties) {
            // Sent first, so that a driver that dies over one property still has its devices probed.
            channel.send({.survey = survey});
            add_properties(*connection, handles, survey);
        }
    }
    survey.loaded_libraries = system::loaded_libraries();
    channel.send({.survey = survey});
    // No probe will see how a driver without devices exits, yet every program loads it.
    return job.with_properties && survey.devices.empty() ? ExitMode::through_exit : ExitMode::at_once;
}

ExitMode identify_loader_task(const Job& job, Channel& channel) {
    channel.enter(Stage::loading);
    const system::Library library(job.library, system::Binding::lazy);
    Loader loader;
    if (!library.loaded()) {
        loader.load_error = library.error();
        channel.send({.loader = loader});
        return ExitMode::at_once;
    }
    loader.path = library.path();
    seam::forward_by_name([&](const char* name) {
        void* const function = library.symbol(name);
        if (function == nullptr) {
            loader.missing_symbols.emplace_back(name);
        }
        return function;
    });
    channel.send({.loader = loader});
    using GetInfo = cl_int(CL_API_CALL*)(cl_uint, std::size_t, void*, std::size_t*);
    if (const auto get_info = reinterpret_cast<GetInfo>(clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD"))) {
        const auto text = [&](cl_uint name) {
            std::array<char, 256> value{};
            get_info(name, value.size() - 1, value.data(), nullptr);
            return std::string(value.data());
        };
        loader.version = text(2);
        loader.name = text(3);
        channel.send({.loader = loader});
    }
    return ExitMode::at_once;
}

} // namespace cldoctor
