#pragma once

#include "support/sandbox.hpp"

namespace cldoctor::testing {

/// The real driver under the test driver. `two_devices` is PoCL with two of them.
enum class UnderlyingDriver { pocl, two_devices, intel };

/// A row of tests/driver/defects.def.
struct PlantedDefect {
    std::string plan;
    std::optional<std::string> call; ///< The call at fault, if one is.
    UnderlyingDriver over;
    Strings probes; ///< Some of those that it makes fail.

    /// Registers the test driver with this defect as libbad.so, unless the driver underneath is not
    /// there, in which case the test is skipped.
    [[nodiscard]] bool add_to(Sandbox& box) const;

    /// The arguments that have cldoctor run its probes and no others.
    [[nodiscard]] std::string arguments() const;
};

const std::vector<PlantedDefect>& planted_defects();

} // namespace cldoctor::testing
