#pragma once

// A program's source as one device preprocesses it. The standard's own macros, such as M_PI_F, are left to the driver.

#include "front/launches/device_claims.hpp"
#include "protocol/device_macros.hpp"

namespace cldoctor::kernel_model {

/// What a file is called in the preprocessed text if the program gave it as a string. Oclgrind calls it that too.
std::string unit_name(std::size_t unit);

/// The name that the program gave to a file that Oclgrind or the model names.
std::string given_file_name(const Launch& launch, const std::string& file);

/// Whether another device may see other code.
bool asks_about_device(const DeviceMacros& macros);

/// Clang's options for the version of OpenCL C and the word size that apply on the device. Throws NoModel.
Strings language_arguments(const std::string& options, const compiler::DeviceClaims& claims);

/// The launch with each unit preprocessed, and with no -D, -I or headers. #line keeps each line's origin. Throws
/// NoModel.
Launch preprocessed(const Launch& launch, const compiler::DeviceClaims& claims, const DeviceMacros& macros);

} // namespace cldoctor::kernel_model
