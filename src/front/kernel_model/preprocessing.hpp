#pragma once

// A program's source as one device preprocesses it. The standard's own macros, such as M_PI_F, are left to the driver.

#include "front/launches/device_claims.hpp"
#include "protocol/launch.hpp"

namespace cldoctor::kernel_model {

/// For each name that was asked about, what the device expands it to. Nothing if it is no macro there.
using DeviceMacros = std::map<std::string, std::optional<std::string>>;

/// What a file is called in the preprocessed text if the program gave it as a string. Oclgrind calls it that too.
std::string unit_name(std::size_t unit);

/// The names whose meaning may be up to the device: those in conditions, and reserved ones anywhere.
Strings names_to_ask(const Launch& launch);

/// A launch that writes out what the device makes of these names, under the options of `launch`.
Launch macro_question(const Launch& launch, const Strings& names);
DeviceMacros macros_in(const Strings& names, const std::string& answer);

/// Whether another device may see other code.
bool asks_about_device(const DeviceMacros& macros);

/// Clang's options for the version of OpenCL C and the word size that apply on the device. Throws NoModel.
Strings language_arguments(const std::string& options, const compiler::DeviceClaims& claims);

/// The launch with each unit preprocessed, and with no -D, -I or headers. #line keeps each line's origin. Throws
/// NoModel.
Launch preprocessed(const Launch& launch, const compiler::DeviceClaims& claims, const DeviceMacros& macros);

} // namespace cldoctor::kernel_model
