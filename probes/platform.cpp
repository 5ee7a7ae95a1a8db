// What a platform and a device claim, against each other and against what they do.

#include <cstring>

#include "opencl/properties.hpp"
#include "opencl/version.hpp"
#include "worker/connection.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait claim_rules = traits({tests("clGetDeviceInfo"), rule("Querying Devices"),
                                  only_affects("programs that choose what to do from the device's properties",
                                               "Try a feature before relying on it.")});
const Trait optional_features = traits({claim_rules, since(3, 0), rule("OpenCL 3.0 Backwards Compatibility")});

/// A numeric property of whatever width.
std::uint64_t number_of(Session& session, cl_device_info name) {
    const std::string bytes = query(session.device(), name).value_or("");
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof(value)));
    return value;
}

void expect_zeros(Session& session, const std::string& feature, const std::vector<cl_device_info>& names) {
    for (const cl_device_info name : names) {
        expect_within(fmt::format("{}, without {},", property_name(name), feature), number_of(session, name), 0, 0);
    }
}

Strings names_with_versions(Session& session, cl_device_info name) {
    const auto table = device_properties();
    return decode_property(*std::ranges::find(table.begin(), table.end(), name, &Property::id),
                           query(session.device(), name).value_or(""))
        .items;
}

bool has_feature(const Strings& features, const std::string& name) {
    return std::ranges::any_of(
        features, [&](const std::string& feature) { return feature.starts_with("__opencl_c_" + name + " "); });
}

} // namespace

PROBE("platform.default-device", "A platform that has a device has exactly one default device", tests("clGetDeviceIDs"),
      rule("Querying Devices"),
      only_affects("programs that ask for CL_DEVICE_TYPE_DEFAULT", "Ask for CL_DEVICE_TYPE_ALL and take the first.")) {
    session.need((session.device_info<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CUSTOM) == 0,
                 "to be more than a custom device");
    cl_uint count = 0;
    cl_device_id device = nullptr;
    clGetDeviceIDs(session.platform(), CL_DEVICE_TYPE_DEFAULT, 1, &device, &count);
    expect_that(count == 1 && device != nullptr, "one default device", counted(count, "device"));
}

PROBE("platform.device-types", "Asking for a type of device gives those of that type, and no others",
      tests("clGetDeviceIDs"), rule("Querying Devices"),
      only_affects("programs that ask for a GPU or a CPU",
                   "Ask for CL_DEVICE_TYPE_ALL and check each device's type.")) {
    const auto own = session.device_info<cl_device_type>(CL_DEVICE_TYPE);
    for (const cl_device_type type : {cl_device_type{CL_DEVICE_TYPE_CPU}, cl_device_type{CL_DEVICE_TYPE_GPU},
                                      cl_device_type{CL_DEVICE_TYPE_ACCELERATOR}}) {
        std::array<cl_device_id, 256> devices{};
        cl_uint count = 0;
        const cl_int status = status_of([&] { clGetDeviceIDs(session.platform(), type, 256, devices.data(), &count); });
        expect_that(status == CL_DEVICE_NOT_FOUND || (status == CL_SUCCESS && count > 0),
                    "devices or CL_DEVICE_NOT_FOUND", fmt::format("status {} and {} devices", status, count));
        const bool given = status == CL_SUCCESS && std::ranges::find(devices, session.device()) != devices.end();
        expect_that(given == ((own & type) != 0),
                    fmt::format("a device of type {:#x} {}to be given for type {:#x}", own, given ? "not " : "", type),
                    "the opposite");
    }
}

PROBE("platform.minimum-limits", "A full-profile device meets the least limits that the specification sets",
      claim_rules, since(1, 1)) {
    session.need(query_text(session.device(), CL_DEVICE_PROFILE) == "FULL_PROFILE" &&
                     (session.device_info<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CUSTOM) == 0,
                 "the full profile");
    const std::vector<std::pair<cl_device_info, std::uint64_t>> least{
        {CL_DEVICE_MAX_COMPUTE_UNITS, 1},   {CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, 3},
        {CL_DEVICE_MAX_WORK_GROUP_SIZE, 1}, {CL_DEVICE_MAX_PARAMETER_SIZE, 1024},
        {CL_DEVICE_LOCAL_MEM_SIZE, 32768},  {CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 65536},
        {CL_DEVICE_MAX_CONSTANT_ARGS, 8},   {CL_DEVICE_MEM_BASE_ADDR_ALIGN, 1024}};
    for (const auto& [name, value] : least) {
        expect_within(property_name(name), number_of(session, name), value);
    }
    const std::uint64_t memory = number_of(session, CL_DEVICE_GLOBAL_MEM_SIZE);
    expect_within("CL_DEVICE_MAX_MEM_ALLOC_SIZE", number_of(session, CL_DEVICE_MAX_MEM_ALLOC_SIZE), 32U << 20, memory);
    expect_that((number_of(session, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_PROFILING_ENABLE) != 0,
                "profiling among the queue properties", "none");
}

PROBE("platform.queue-properties", "A queue has the properties that it was made with, and unclaimed ones are refused",
      claim_rules, tests("clCreateCommandQueue"), rule("Command-Queues")) {
    constexpr cl_command_queue_properties both = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    const cl_command_queue_properties wanted = session.has_out_of_order_queues() ? both : CL_QUEUE_PROFILING_ENABLE;
    expect_info(clGetCommandQueueInfo, session.new_queue(wanted)(), CL_QUEUE_PROPERTIES, wanted);
    if (wanted != both) {
        expect_error(CL_INVALID_QUEUE_PROPERTIES, "an out-of-order queue, which the device does not claim", [&] {
            const cl::CommandQueue queue(clCreateCommandQueue(session.context()(), session.device(), both, nullptr));
        });
    }
    if (session.at_least(2, 0)) {
        session.blame("clCreateCommandQueueWithProperties");
        const std::array<cl_queue_properties, 3> list{CL_QUEUE_PROPERTIES, wanted, 0};
        const cl::CommandQueue queue(
            clCreateCommandQueueWithProperties(session.context()(), session.device(), list.data(), nullptr));
        expect_info(clGetCommandQueueInfo, queue(), CL_QUEUE_PROPERTIES, wanted);
    }
}

PROBE("platform.versions",
      "Numeric versions agree with their text, and the compiler lists the language versions that 3.0 requires",
      optional_features) {
    const auto expect_agreement = [](const std::string& text, cl_version number) {
        const int numeric =
            version_of(static_cast<int>(CL_VERSION_MAJOR(number)), static_cast<int>(CL_VERSION_MINOR(number)));
        expect_that(parse_version(text) == numeric, "the numeric version of \"" + text + "\"", version_text(numeric));
    };
    expect_agreement(query_text(session.device(), CL_DEVICE_VERSION),
                     session.device_info<cl_version>(CL_DEVICE_NUMERIC_VERSION));
    const Strings languages = names_with_versions(session, CL_DEVICE_OPENCL_C_ALL_VERSIONS);
    for (const std::string version : {"1.0", "1.1", "1.2", "3.0"}) {
        expect_that(!claims_compiler(session) || contains(join(languages, ","), "OpenCL C " + version + "."),
                    "OpenCL C " + version + " in CL_DEVICE_OPENCL_C_ALL_VERSIONS", listed(languages));
    }
    Strings versioned = names_with_versions(session, CL_DEVICE_EXTENSIONS_WITH_VERSION);
    for (const std::string& extension : split(query_text(session.device(), CL_DEVICE_EXTENSIONS), " ")) {
        expect_that(contains("," + join(versioned, ","), "," + extension + " "),
                    extension + " in CL_DEVICE_EXTENSIONS_WITH_VERSION too", "a list without it");
    }
    session.blame("clGetPlatformInfo");
    expect_agreement(query_text(session.platform(), CL_PLATFORM_VERSION),
                     info<cl_version>(clGetPlatformInfo, session.platform(), CL_PLATFORM_NUMERIC_VERSION));
}

PROBE("platform.absent-features", "The limits of each optional feature that the device lacks are 0",
      optional_features) {
    if (number_of(session, CL_DEVICE_PIPE_SUPPORT) == 0) {
        expect_zeros(session, "pipes",
                     {CL_DEVICE_MAX_PIPE_ARGS, CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, CL_DEVICE_PIPE_MAX_PACKET_SIZE});
    }
    if (number_of(session, CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE) == 0) {
        expect_zeros(session, "program-scope variables", {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE});
    }
    const bool sub_groups = number_of(session, CL_DEVICE_MAX_NUM_SUB_GROUPS) != 0;
    if (!sub_groups) {
        expect_zeros(session, "sub-groups", {CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS});
        expect_that(!session.has_extension("cl_khr_subgroups"), "no cl_khr_subgroups without sub-groups",
                    "that extension");
    }
    if (!session.has_extension("cl_khr_image2d_from_buffer")) {
        expect_zeros(session, "cl_khr_image2d_from_buffer",
                     {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT});
    } else {
        expect_within("CL_DEVICE_IMAGE_PITCH_ALIGNMENT, with cl_khr_image2d_from_buffer,",
                      number_of(session, CL_DEVICE_IMAGE_PITCH_ALIGNMENT), 1);
    }
    const std::string languages = query_text(session.device(), CL_DEVICE_IL_VERSION);
    expect_that(split(languages, " ").empty() == names_with_versions(session, CL_DEVICE_ILS_WITH_VERSION).empty(),
                "both lists of intermediate languages to be empty, or neither", "one of each");
    if (session.at_least(3, 1) && claims_compiler(session)) {
        expect_that(sub_groups, "sub-groups, which 3.1 requires", "none");
        for (const std::string version : {"1.0", "1.1", "1.2", "1.3", "1.4"}) {
            expect_that(contains(languages, "SPIR-V_" + version), "SPIR-V " + version + ", which 3.1 requires",
                        "\"" + languages + "\"");
        }
    }
}

PROBE("platform.absent-calls", "The calls of each optional feature that the device lacks are refused",
      optional_features, tests("clSVMAlloc"), phase(Phase::alone),
      only_affects("programs that detect a feature by trying it", "Read the device's properties first.")) {
    cl_context context = session.context()();
    const auto expect_refusal = [&](const std::string& call, const std::function<void()>& attempt) {
        session.blame(call);
        expect_error(CL_INVALID_OPERATION, "a feature that the device does not claim", attempt);
    };
    const auto data = session.host(Words{0x07230203, 0x00010000, 0, 1, 0});
    if (!claims_svm(session)) {
        expect_that(clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0) == nullptr, "NULL without shared virtual memory",
                    "an allocation");
        expect_refusal("clEnqueueSVMMemcpy", [&] {
            clEnqueueSVMMemcpy(session.queue()(), CL_TRUE, data.data(), &data[2], 4, 0, nullptr, nullptr);
        });
    }
    if (number_of(session, CL_DEVICE_PIPE_SUPPORT) == 0) {
        expect_refusal("clCreatePipe", [&] { clCreatePipe(context, 0, 4, 4, nullptr, nullptr); });
    }
    if (split(query_text(session.device(), CL_DEVICE_IL_VERSION), " ").empty()) {
        // No input "can be consumed" by such a driver, so CL_INVALID_VALUE is as right as a refusal.
        const auto attempt = [&] { clCreateProgramWithIL(context, data.data(), data.size_bytes(), nullptr); };
        if (status_of(attempt) != CL_INVALID_VALUE) {
            expect_refusal("clCreateProgramWithIL", attempt);
        }
    }
    if (info<cl_ulong>(clGetPlatformInfo, session.platform(), CL_PLATFORM_HOST_TIMER_RESOLUTION) == 0) {
        std::array<cl_ulong, 2> times{};
        expect_refusal("clGetHostTimer", [&] { clGetHostTimer(session.device(), times.data()); });
        expect_refusal("clGetDeviceAndHostTimer",
                       [&] { clGetDeviceAndHostTimer(session.device(), times.data(), &times[1]); });
    }
    if (number_of(session, CL_DEVICE_MAX_NUM_SUB_GROUPS) == 0 && claims_compiler(session)) {
        const cl::Kernel& kernel = session.kernel(session.program("basic"), "advance");
        std::size_t most = 0;
        expect_refusal("clGetKernelSubGroupInfo", [&] {
            clGetKernelSubGroupInfo(kernel(), session.device(), CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, nullptr, sizeof(most),
                                    &most, nullptr);
        });
    }
}

PROBE("platform.language-features",
      "Language features agree with the properties, imply what they must, and define their macros", optional_features,
      phase(Phase::beside)) {
    session.need(claims_compiler(session), "a compiler");
    const Strings features = names_with_versions(session, CL_DEVICE_OPENCL_C_FEATURES);
    const std::vector<std::pair<std::string, cl_device_info>> shown_by{
        {"images", CL_DEVICE_IMAGE_SUPPORT},
        {"pipes", CL_DEVICE_PIPE_SUPPORT},
        {"generic_address_space", CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT},
        {"device_enqueue", CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES},
        {"fp64", CL_DEVICE_DOUBLE_FP_CONFIG}};
    for (const auto& [feature, name] : shown_by) {
        const bool claimed = number_of(session, name) != 0;
        expect_that(has_feature(features, feature) == claimed,
                    fmt::format("__opencl_c_{} {}to be listed, as {} has it", feature, claimed ? "" : "not ",
                                property_name(name)),
                    "the opposite");
    }
    const std::vector<std::pair<std::string, std::string>> implications{
        {"device_enqueue", "generic_address_space"},
        {"device_enqueue", "program_scope_global_variables"},
        {"pipes", "generic_address_space"},
        {"3d_image_writes", "images"},
        {"read_write_images", "images"}};
    for (const auto& [feature, implied] : implications) {
        expect_that(!has_feature(features, feature) || has_feature(features, implied),
                    fmt::format("__opencl_c_{} along with __opencl_c_{}", implied, feature), "only the second");
    }
    expect_that(query_text(session.device(), CL_DEVICE_PROFILE) != "FULL_PROFILE" || has_feature(features, "int64"),
                "__opencl_c_int64 in the full profile", "a list without it");
    std::string source = "__kernel void nothing() {}\n";
    for (const std::string& feature : features) {
        source += fmt::format("#ifndef {0}\n#error {0} is listed but not defined\n#endif\n",
                              feature.substr(0, feature.find(' ')));
    }
    session.build(session.unbuilt_program(source), "-cl-std=CL3.0");
}

} // namespace cldoctor
