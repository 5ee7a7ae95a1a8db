#include "front/inventory/drivers.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include "front/harness/parallel.hpp"
#include "front/harness/queries.hpp"
#include "front/inventory/libraries.hpp"
#include "system/binary.hpp"
#include "system/files.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

bool same_platform(const Platform& one, const Platform& other) {
    return one.name == other.name && one.library == other.library;
}

/// A bare name stands for itself, since only the dynamic linker can say which file it means.
std::string identity_of(const std::string& library) {
    return has_folder(library) ? system::real_path(library) : library;
}

/// Keeps one driver for each library and word size, with the registrations of all.
void merge_duplicates(std::vector<Driver>& drivers) {
    std::vector<Driver> distinct;
    for (Driver& driver : drivers) {
        const auto same = std::ranges::find_if(distinct, [&](const Driver& other) {
            return other.bits == driver.bits && identity_of(other.library) == identity_of(driver.library);
        });
        if (same == distinct.end()) {
            distinct.push_back(std::move(driver));
        } else {
            same->registrations.insert(same->registrations.end(), driver.registrations.begin(),
                                       driver.registrations.end());
        }
    }
    drivers = std::move(distinct);
}

Driver candidate(const std::string& library, int bits, Strings registrations) {
    Driver driver;
    driver.library = driver.registered_as = library;
    driver.bits = bits;
    driver.registrations = std::move(registrations);
    return driver;
}

/// A library of one word size is normally absent in the other, and that is no fault.
bool belongs_to_word_size(const std::string& library, int bits, const Report& report) {
    std::vector<int> sizes;
    if (!has_folder(library)) {
        for (const FoundLibrary& file : find_libraries(library)) {
            if (file.origin <= Origin::system) {
                sizes.push_back(file.bits);
            }
        }
    } else if (const system::Binary binary = system::inspect_binary(library); !binary.foreign) {
        sizes.push_back(binary.bits);
    }
    const auto has = [&](int size) { return std::ranges::find(sizes, size) != sizes.end(); };
    const bool examined_elsewhere = std::ranges::any_of(
        report.machine.word_sizes, [&](const WordSize& size) { return has(size.bits) && size.unavailable.empty(); });
    const bool left_out = report.machine.word_sizes.size() == 1 && (has(32) || has(64));
    return has(bits) || (bits == report.main_bits() && !examined_elsewhere && !left_out);
}

void examine(Harness& harness, std::vector<Driver>& drivers, Repeat repeat) {
    merge_duplicates(drivers);
    for_each_in_parallel(drivers, [&](Driver& driver) {
        harness.report_progress("loading " + file_name(driver.registered_as));
        WorkerSetup setup = direct_setup(driver);
        setup.job.with_properties = true;
        Survey& survey = driver;
        survey = survey_once(harness, setup);
        if (repeat == Repeat::every_death || (repeat == Repeat::all_but_hangs && survey.state != State::hang)) {
            survey = confirm_survey(harness, setup, survey);
        }
    });
    for (Driver& driver : drivers) {
        // A driver that never finished loading has not said which file it is.
        for (const FoundLibrary& file :
             has_folder(driver.library) ? std::vector<FoundLibrary>{} : find_libraries(driver.library)) {
            if (file.origin <= Origin::system && (file.bits == driver.bits || file.bits == 0)) {
                driver.library = file.path;
                break;
            }
        }
    }
    merge_duplicates(drivers);
}

std::string short_name(const std::string& library) {
    static const Pattern affixes(R"(^lib|\.so(\..*)?$|\.dll$|[-_]?opencl|[-_]rt[-_]icd)");
    static const Pattern unsafe("[^a-z0-9_.+-]+");
    const std::string name = boost::algorithm::to_lower_copy(file_name(library).substr(0, 64));
    const std::string id = unsafe.replace_all(affixes.replace_all(name, ""), "-");
    return id.empty() ? "driver" : id;
}

void assign_id(Driver& driver, Strings& taken) {
    driver.id = short_name(driver.registered_as);
    for (int number = 2; includes(taken, driver.id); ++number) {
        driver.id = short_name(driver.registered_as) + "-" + std::to_string(number);
    }
    taken.push_back(driver.id);
    for (std::size_t index = 0; index < driver.devices.size(); ++index) {
        driver.devices[index].id = driver.id + "/" + std::to_string(index);
    }
}

} // namespace

WorkerSetup direct_setup(const Driver& driver) {
    return {.bits = driver.bits,
            .job = {.task = Task::survey,
                    .library = driver.reached_through.value_or(driver.registered_as),
                    .is_loader = driver.reached_through.has_value()}};
}

std::vector<Driver> examine_registered_drivers(Harness& harness, const Report& report, Repeat repeat) {
    std::vector<Driver> drivers;
    for (const WordSize& size : report.machine.word_sizes) {
        for (const Registration& registration : report.registrations) {
            if (size.unavailable.empty() && !registration.library.empty() &&
                (registration.bits != 0 ? registration.bits == size.bits
                                        : belongs_to_word_size(registration.library, size.bits, report))) {
                drivers.push_back(candidate(registration.library, size.bits, {registration.source}));
            }
        }
    }
    examine(harness, drivers, repeat);
    return drivers;
}

std::vector<Driver> examine_unregistered_drivers(Harness& harness, const Report& report) {
    std::vector<Driver> drivers;
    for (const FoundLibrary& file : find_known_drivers()) {
        const auto same_kind = [&](const Driver& other) {
            return other.bits == file.bits && short_name(other.library) == short_name(file.path);
        };
        if (file.bits == report.main_bits() && std::ranges::none_of(report.drivers, same_kind) &&
            std::ranges::none_of(drivers, same_kind)) {
            drivers.push_back(candidate(file.path, file.bits, {}));
        }
    }
    examine(harness, drivers, Repeat::nothing);
    std::erase_if(drivers, [](const Driver& driver) { return driver.state != State::ok || driver.incident; });
    return drivers;
}

Driver examine_named_driver(Harness& harness, const std::string& library, int bits,
                            const std::vector<const Driver*>& known) {
    // A worker that runs launches changes its working folder.
    std::vector<Driver> drivers{
        candidate(has_folder(library) ? std::filesystem::absolute(Path(library)).string() : library, bits, {})};
    examine(harness, drivers, Repeat::nothing);
    Strings taken;
    std::ranges::transform(known, std::back_inserter(taken), &Driver::id);
    assign_id(drivers.front(), taken);
    return drivers.front();
}

std::optional<std::string> find_oclgrind() {
    const auto program = system::find_program("oclgrind");
    const std::string prefix = program ? folder_of(folder_of(system::real_path(program->string()))) : "/usr";
    Strings found = system::paths_matching(prefix + "/lib*/{,*/}liboclgrind-rt-icd.so");
    found.push_back(prefix + "/lib/oclgrind-rt-icd.dll");
    return system::path_exists(found.front()) ? std::optional(found.front()) : std::nullopt;
}

std::vector<Driver> drivers_known_only_to(const Loader& loader, const std::vector<Driver>& known) {
    std::vector<Driver> drivers;
    const Survey& listing = loader.listing;
    for (std::size_t index = 0; index < listing.platforms.size(); ++index) {
        const Platform& platform = listing.platforms[index];
        const Survey alone{.platforms = {platform}};
        const auto has_it = [&](const Driver& driver) { return driver.bits == loader.bits && lists(driver, alone); };
        if (std::ranges::any_of(known, has_it) || std::ranges::any_of(drivers, has_it)) {
            continue;
        }
        Driver& driver =
            drivers.emplace_back(candidate(platform.library.empty() ? loader.path : platform.library, loader.bits, {}));
        driver.reached_through = loader.path;
        driver.loader_platform = index;
        driver.platforms = {platform};
        for (const Device& device : listing.devices) {
            if (device.platform == index) {
                driver.devices.emplace_back(device).platform = 0;
            }
        }
        driver.state = driver.devices.empty() ? State::no_device : State::ok;
    }
    return drivers;
}

void assign_ids(std::vector<Driver>& drivers) {
    // By path, so that ids do not depend on the order of a folder's entries.
    std::ranges::stable_sort(drivers, {}, [](const Driver& driver) {
        return std::tuple(short_name(driver.registered_as), -driver.bits, driver.state != State::ok, driver.library);
    });
    std::map<int, Strings> taken;
    for (Driver& driver : drivers) {
        assign_id(driver, taken[driver.bits]);
    }
}

bool lists(const Survey& listing, const Survey& driver) {
    return std::ranges::find_first_of(listing.platforms, driver.platforms, same_platform) != listing.platforms.end();
}

} // namespace cldoctor
