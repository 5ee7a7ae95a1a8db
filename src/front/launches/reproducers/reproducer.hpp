#pragma once

#include "front/harness/harness.hpp"
#include "model/report.hpp"

namespace cldoctor {

/// Writes the calls of the result's probe as C and, if there is a compiler, tries the program. A probe of the compiler
/// gives one for each kernel that failed.
std::vector<Reproducer> make_reproducers(Harness& harness, const Report& report, const ProbeInfo& probe,
                                         const Result& result);

/// Builds the program and runs it on that driver alone, in a folder with these files.
void try_reproducer(const Report& report, const Driver& driver, double timeout, Reproducer& reproducer,
                    const std::map<std::string, std::string>& files = {});

/// Those of each finding that a probe showed. One that is seen to pass has no source.
std::vector<Reproducer> reproduce_findings(Harness& harness, const Report& report,
                                           const std::vector<ProbeInfo>& probes);

} // namespace cldoctor
