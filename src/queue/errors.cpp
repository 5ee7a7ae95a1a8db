#include "cldoctor/queue/errors.hpp"

#include <algorithm>

#include "cldoctor/queue/context.hpp"

#include <CL/cl_ext.h>
#include <CL/cl_gl.h>

namespace cldoctor::queue {
namespace {

/// "OpenCL error -51 (CL_INVALID_ARG_SIZE)".
std::string status_text(int code) {
    std::string text = "OpenCL error " + std::to_string(code);
    switch (code) {
#define CL_STATUS(name, meaning)                                                                                       \
    case name:                                                                                                         \
        return text + " (" #name ")";
#include "error_codes.def"
#undef CL_STATUS
    default:
        return text;
    }
}

std::string message_of(const std::exception_ptr& error) {
    try {
        std::rethrow_exception(error);
    } catch (const std::exception& known) {
        return known.what();
    } catch (...) {
        return "an exception that is no std::exception";
    }
}

std::string summary_of(const std::vector<std::exception_ptr>& errors) {
    constexpr std::size_t most_shown = 8;
    if (errors.size() == 1) {
        return message_of(errors.front());
    }
    std::string text = std::to_string(errors.size()) + " errors";
    for (std::size_t index = 0; index < std::min(errors.size(), most_shown); ++index) {
        text += (index == 0 ? ": " : "; ") + message_of(errors[index]);
    }
    return errors.size() > most_shown ? text + "; ..." : text;
}

} // namespace

DeviceError::DeviceError(const std::string& what, int code)
    : Error(what + " failed with " + status_text(code)), code_(code) {}

BuildError::BuildError(int code, std::string log)
    : Error("the program does not build, with " + status_text(code) + ":\n" + log), log_(std::move(log)) {}

Failure::Failure(std::vector<std::exception_ptr> errors) : Error(summary_of(errors)), errors_(std::move(errors)) {}

} // namespace cldoctor::queue
