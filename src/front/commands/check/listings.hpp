#pragma once

// What loaders really list: each driver alone, all together, and the least set that clashes.

#include "front/facts/facts.hpp"

namespace cldoctor {

/// Fills in each loader's listing, each driver's listing through the loader in use, and the calm
/// listings. Adds the drivers that only a loader knows of.
void ask_loaders(Harness& harness, Facts& facts);

void find_clashes(Harness& harness, Facts& facts);

/// For `list`: asks only the loaders in use, and only once. It needs no drivers, so it can run while they are examined.
void ask_loaders_in_use(Harness& harness, Facts& facts);

/// Gives each device the numbers that it has in the listing of the loader in use.
void number_devices(Report& report);

} // namespace cldoctor
