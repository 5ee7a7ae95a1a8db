#include "support/planted.hpp"

#include "support/drivers.hpp"

namespace cldoctor::testing {
namespace {

PlantedDefect planted_row(const std::string& plan, const std::string& call, UnderlyingDriver over,
                          const std::string& probes) {
    return {plan, call.empty() ? std::nullopt : std::optional(call), over, split(probes, " ")};
}

} // namespace

bool PlantedDefect::add_to(Sandbox& box) const {
    const std::string underneath = real_driver(over == UnderlyingDriver::intel ? "Intel" : "PoCL 3.1").library;
    if (!available(underneath)) {
        return false;
    }
    if (over == UnderlyingDriver::two_devices) {
        box.variables["POCL_DEVICES"] = "pthread pthread";
    }
    box.add_faulty("bad", "over " + underneath + "\n" + plan);
    return true;
}

std::string PlantedDefect::arguments() const {
    return "--bits 64 --full --risky --seconds 60 --probe " + join(probes, " --probe ");
}

const std::vector<PlantedDefect>& planted_defects() {
    static const std::vector<PlantedDefect> defects{
#define PLANTED(...) planted_row(__VA_ARGS__),
#include "driver/defects.def"
#undef PLANTED
    };
    return defects;
}

} // namespace cldoctor::testing
