#pragma once

#include "model/report.hpp"
#include "protocol/launch.hpp"

namespace cldoctor::verify {

/// Takes passwords and keys out of a launch's build options, so that a bundle may hold it. Returns the macros among
/// them that its source names: if there are any, the launch no longer does what it did.
Strings remove_secret_options(Launch& launch, const Report& report);

} // namespace cldoctor::verify
