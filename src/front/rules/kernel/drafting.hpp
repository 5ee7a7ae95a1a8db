#pragma once

// What the rules about a program's kernels share.

#include "front/judging/verifier.hpp"
#include "front/rules/program/drafting.hpp"

namespace cldoctor {

/// None unless `verify` ran.
const std::vector<verify::JudgedLaunch>& judged_launches(const Facts& facts);

/// A draft about a launch or a build, at the place where the program makes it. If the program died of it, the draft
/// stands for that too.
Draft& add_about(Drafts& drafts, const Facts& facts, const verify::JudgedLaunch& judged, std::string summary);

/// Drafts for the undefined behaviour of one kind that Oclgrind or a replay has shown.
void draft_kernel_faults(const Facts& facts, Drafts& drafts, trace::KernelFaultKind kind, const std::string& advice);

/// "the kernel "blur" (launch 2)", or "a program".
std::string subject_phrase(const verify::JudgedLaunch& judged);

/// Those of them that `sanitize` found, each with advice of its own.
void draft_device_faults(const Facts& facts, Drafts& drafts, trace::KernelFaultKind kind);

} // namespace cldoctor
