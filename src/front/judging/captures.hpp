#pragma once

// Reading what the layer captured.

#include "front/facts/traced.hpp"
#include "front/judging/conclusion.hpp"
#include "protocol/captured.hpp"

namespace cldoctor::verify {

/// The files in the folder, in the order that they were made.
std::vector<std::pair<std::string, trace::Captured>> captures_in(const std::string& folder);

/// The variables of a traced process that can change what its driver does, without those that brought the tracer in.
system::VariableChanges driver_variables(const trace::Process& process);

/// With what the program and its twin made of it. Nothing if its files are damaged.
std::optional<GivenLaunch> load_capture(const std::string& file, const trace::Captured& origin,
                                        const Implementation& own, const trace::Facts& traced,
                                        const trace::DeviceFaults& found);

} // namespace cldoctor::verify
