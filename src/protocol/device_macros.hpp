#pragma once

// Asking a device for the macros that a source may depend on.

#include "protocol/launch.hpp"

namespace cldoctor {

/// For each name that was asked about, what the device expands it to. Nothing if it is no macro there.
using DeviceMacros = std::map<std::string, std::optional<std::string>>;

/// The names whose meaning may be up to the device: those in conditions, and reserved ones anywhere.
Strings names_to_ask(const Launch& launch);

/// A launch that writes out what the device makes of these names, under the options of `launch`.
Launch macro_question(const Launch& launch, const Strings& names);
DeviceMacros macros_in(const Strings& names, const std::string& answer);

} // namespace cldoctor
