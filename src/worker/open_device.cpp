#include "worker/open_device.hpp"

#include "opencl/version.hpp"
#include "worker/connection.hpp"

namespace cldoctor {

std::string open_device(const Job& job, Channel& channel, OpenDevice& opened) {
    Survey survey;
    const auto connection = Connection::open(job, channel, survey);
    if (!connection || job.platform >= connection->platforms().size()) {
        return "its platform is gone: " + survey.error;
    }
    opened.platform = connection->platforms()[job.platform];
    const int version = connection->select(opened.platform);
    cl_int status = CL_SUCCESS;
    const auto devices = devices_of(opened.platform, status);
    if (job.device >= devices.size()) {
        return "the device is gone";
    }
    opened.device = devices[job.device];
    opened.version = std::min(version, parse_version(query_text(opened.device, CL_DEVICE_VERSION)).value_or(version));
    return "";
}

std::string build_log_of(const cl::Program& program, cl_device_id device) {
    std::size_t size = 0;
    clGetProgramBuildInfo(program(), device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(std::min(size, std::size_t{1} << 20) + 1, '\0');
    clGetProgramBuildInfo(program(), device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr);
    return log.substr(0, log.find('\0'));
}

} // namespace cldoctor
