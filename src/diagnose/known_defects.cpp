#include "diagnose/known_defects.hpp"

#include <fmt/format.h>

#include "system/files.hpp"

namespace cldoctor {
namespace {

struct KnownDefect {
    std::string driver;
    std::string platform; ///< CL_PLATFORM_NAME.
    std::string versions; ///< A pattern for CL_DRIVER_VERSION.
    Strings probes;
    std::string absent_in; ///< A version that was seen to pass.
};

const std::vector<KnownDefect>& known_defects() {
    static const std::vector<KnownDefect> table{};
    return table;
}

} // namespace

void note_known_defects(const Platform& platform, const Device& device, std::vector<Result>& results) {
    for (const KnownDefect& defect : known_defects()) {
        for (Result& result : results) {
            if (result.failed() && platform.name == defect.platform && includes(defect.probes, result.probe) &&
                system::matches_glob(device.driver_version, defect.versions)) {
                result.known = fmt::format("Known in {}{}.", defect.driver,
                                           defect.absent_in.empty() ? "" : ", and absent in " + defect.absent_in);
            }
        }
    }
}

} // namespace cldoctor
