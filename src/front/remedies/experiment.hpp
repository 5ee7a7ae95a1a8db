#pragma once

// Repeating a step in a child with something changed. The machine itself is never touched.

#include "front/harness/harness.hpp"
#include "front/remedies/remedy.hpp"

namespace cldoctor {

/// Registrations that would kill or hang any process whose loader reads them.
/// Those of drivers that die only when reached through the loader can be left out.
Strings deadly_registrations(const Facts& facts, int bits, bool also_through_loader = true);

/// Asks a loader for its platforms. Where registrations change, it reads a private copy of the folder.
/// Layers that are known to be broken are left out.
WorkerSetup loader_setup(const Facts& facts, int bits, const Change& change);

/// The step that fails for a failing driver: its survey, or a basic probe.
WorkerSetup failing_step(const Facts& facts, const Driver& driver, double timeout);

/// The driver's survey with the C++ library loaded first, as in any C++ program.
WorkerSetup cxx_program_setup(const Driver& driver);

/// What any device must do to be worth having: move data, and build and run ordinary kernels.
inline const Strings basic_probes{"memory.round-trip", "kernel.argument-types"};

/// Runs those in the surroundings of a survey, on a device that it listed.
std::optional<Result> failed_basic_probe(Harness& harness, WorkerSetup setup, const Device& device);

bool succeeds(Harness& harness, const Facts& facts, const Trial& trial);

} // namespace cldoctor
