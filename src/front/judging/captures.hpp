#pragma once

// Asking the layer for captures, and reading them.

#include "front/facts/traced.hpp"
#include "front/judging/conclusion.hpp"
#include "protocol/captured.hpp"

namespace cldoctor::verify {

/// Judging a launch keeps about a dozen copies of its memory, and a replay puts four on the disk.
void set_limits(const Machine& machine, const Path& folder, trace::CaptureRequest& capture);
/// Leaves the request for the layer, and returns the folder's path. Throws std::runtime_error.
std::string prepare_for_captures(const system::GuardedFolder& folder, const trace::CaptureRequest& request);

/// Those that the names of its files begin with.
std::set<std::uint32_t> numbers_in(const std::string& folder);
bool is_device_of(const trace::Captured& origin, const Driver& driver, const Device& device);

/// The files in the folder, in the order that they were made.
std::vector<std::pair<std::string, trace::Captured>> captures_in(const std::string& folder);

/// The variables of a traced process that can change what its driver does, without those that brought the tracer in.
system::VariableChanges driver_variables(const trace::Process& process);

/// With what the program and its twin made of it. Nothing if its files are damaged.
std::optional<GivenLaunch> load_capture(const std::string& file, const trace::Captured& origin,
                                        const Implementation& own, const trace::Facts& traced,
                                        const trace::DeviceFaults& found);

} // namespace cldoctor::verify
