#pragma once

#include "front/harness/harness.hpp"
#include "model/report.hpp"

namespace cldoctor {

/// Which deaths of a driver are confirmed at once, in a fresh worker.
enum class Repeat { nothing, all_but_hangs, every_death };

/// The setup that asks a driver, directly and alone, for its platforms and devices.
WorkerSetup direct_setup(const Driver& driver);

/// Examines each registered library in each word size that it exists in, one worker for each.
std::vector<Driver> examine_registered_drivers(Harness& harness, const Report& report, Repeat repeat);

/// Well-known drivers on disk that nobody registered and that do have a device.
std::vector<Driver> examine_unregistered_drivers(Harness& harness, const Report& report);

/// A library that nobody registered. It gets an id that none of the known drivers has.
Driver examine_named_driver(Harness& harness, const std::string& library, int bits,
                            const std::vector<const Driver*>& known);

/// Oclgrind's driver, if it is installed.
std::optional<std::string> find_oclgrind();

/// Platforms in a loader's listing that no known driver accounts for.
std::vector<Driver> drivers_known_only_to(const Loader& loader, const std::vector<Driver>& known);

/// Gives drivers and their devices ids, such as "pocl" and "pocl/0". Both word sizes share an id.
void assign_ids(std::vector<Driver>& drivers);

/// Whether a listing has a platform of this driver.
bool lists(const Survey& listing, const Survey& driver);

} // namespace cldoctor
