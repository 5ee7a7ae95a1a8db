#pragma once

// Facts put into words, for the rules to share.

#include "front/facts/facts.hpp"
#include "render/evidence_block.hpp"

namespace cldoctor {

/// "libpocl.so.2", or "32-bit libpocl.so.2" where that is not the main word size.
std::string driver_name(const Facts& facts, const Driver& driver);

/// "/etc/OpenCL/vendors/pocl.icd registers libpocl.so.2".
std::string registered_phrase(const Facts& facts, const Driver& driver);

/// "ocl-icd 2.3.1 at /usr/lib/libOpenCL.so.1".
std::string loader_phrase(const Loader& loader);

/// "crashes (SIGSEGV) in clFinish", "hangs while loading".
std::string incident_phrase(const Incident& incident);

/// What goes wrong with a failing driver: "has no device", "fails kernel.known-answer".
std::string driver_failure_phrase(const Facts& facts, const Driver& driver);

/// Which programs a fault in this call affects, and what they can do about it.
std::pair<std::string, std::string> advice_for_call(const std::string& call);

Strings incident_evidence(const Incident& incident);
Strings failure_evidence(const Failure& failure);

/// For a graph that failed: how the other join strategy fares, or what it was shrunk to.
Strings graph_evidence(const Facts& facts, const Result& result);
Strings ledger_evidence(const std::vector<History>& histories);

/// The evidence of why a driver fails, with the libraries that the driver looked for in vain.
Strings driver_failure_evidence(const Facts& facts, const Driver& driver);

/// The last lines of what a driver printed, under a heading.
Strings output_evidence(const std::string& heading, const std::string& output);

/// Threads with the same stack, such as a pool's idle ones, are shown once.
Strings stack_evidence(const std::vector<ThreadStack>& threads);

/// Nothing if there are no items.
Strings under(const std::string& heading, const Strings& items);

} // namespace cldoctor
