#include "protocol/saved_launch.hpp"

#include <fmt/core.h>

#include "protocol/launch_fields.hpp"
#include "json/conversion.hpp"
#include "json/reading.hpp"

namespace cldoctor {

BOOST_DESCRIBE_STRUCT(SavedAnswer, (), (by, family, is_witness, outputs))
BOOST_DESCRIBE_STRUCT(SavedLaunch, (), (format, device, family, verdict, has_one_result, launch, parameters, answers))

std::string json_text(const SavedLaunch& saved) {
    return conversion::write(saved).dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

SavedLaunch parse_saved_launch(std::string_view text) {
    check_json(text, "launch");
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("format") || !json["format"].is_number_integer() || json["format"] < 1) {
        throw UnreadableReport("is not a saved launch: it has no format number");
    }
    if (json["format"] > SavedLaunch{}.format) {
        throw UnreadableReport(fmt::format("has format {}, and this cldoctor reads up to {}; use a newer one",
                                           json["format"].dump(), SavedLaunch{}.format));
    }
    try {
        return from_json_value<SavedLaunch>(json);
    } catch (const std::exception& error) {
        throw UnreadableReport(fmt::format("is damaged: {}", error.what()));
    }
}

} // namespace cldoctor
