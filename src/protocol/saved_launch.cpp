#include "protocol/saved_launch.hpp"

#include <boost/crc.hpp>
#include <fmt/core.h>

#include "protocol/launch_fields.hpp"
#include "json/conversion.hpp"
#include "json/reading.hpp"

namespace cldoctor {

BOOST_DESCRIBE_STRUCT(SavedAnswer, (), (by, family, is_witness, outputs))
BOOST_DESCRIBE_STRUCT(StoredFile, (), (size, crc32))
BOOST_DESCRIBE_STRUCT(SavedLaunch, (),
                      (format, device, family, verdict, has_one_result, launch, parameters, answers, files, is_edited))

namespace {

constexpr const char* launch_checksum_key = "launch_crc32";

/// It does not depend on how the file is laid out.
std::uint32_t launch_checksum(const Json& saved) {
    return record_of(saved.at("launch").dump(-1, ' ', true, Json::error_handler_t::replace), false).crc32;
}

} // namespace

StoredFile record_of(std::string_view contents, bool is_source) {
    std::string plain;
    if (is_source) {
        plain = contents.substr(contents.starts_with("\xef\xbb\xbf") ? 3 : 0);
        std::erase(plain, '\r');
        contents = plain;
    }
    boost::crc_32_type checksum;
    checksum.process_bytes(contents.data(), contents.size());
    return {contents.size(), static_cast<std::uint32_t>(checksum.checksum())};
}

std::string json_text(const SavedLaunch& saved) {
    Json json = conversion::write(saved);
    json.erase("is_edited");
    const std::uint32_t checksum = launch_checksum(json);
    json[launch_checksum_key] = checksum;
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

SavedLaunch parse_saved_launch(std::string_view text) {
    check_json(text, "launch", largest_saved_launch);
    const Json json = Json::parse(text);
    if (!json.is_object() || !json.contains("format") || !json["format"].is_number_integer() || json["format"] < 1) {
        throw UnreadableReport("is not a saved launch: it has no format number");
    }
    if (json["format"] > SavedLaunch{}.format) {
        throw UnreadableReport(fmt::format("has format {}, and this cldoctor reads up to {}; use a newer one",
                                           json["format"].dump(), SavedLaunch{}.format));
    }
    try {
        auto saved = from_json_value<SavedLaunch>(json);
        saved.is_edited = json.contains(launch_checksum_key) && json[launch_checksum_key] != launch_checksum(json);
        return saved;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        throw UnreadableReport(fmt::format("is damaged: {}", error.what()));
    }
}

} // namespace cldoctor
