#include "json/reading.hpp"

#include <fmt/core.h>

#include "json/conversion.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_keys = 4096;

/// Refuses what would overflow the stack or take quadratic time, before anything is built from it.
class SizeLimits : public nlohmann::json_sax<Json> {
public:
    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool string(string_t& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t count) override { return start_array(count); }
    bool end_object() override { return end_array(); }

    bool start_array(std::size_t /*count*/) override {
        keys_.push_back(0);
        return keys_.size() <= deepest_nesting
                   ? true
                   : throw UnreadableReport(fmt::format("is nested more than {} levels deep", deepest_nesting));
    }

    bool end_array() override {
        keys_.pop_back();
        return true;
    }

    bool key(string_t& /*name*/) override {
        return ++keys_.back() <= most_keys
                   ? true
                   : throw UnreadableReport(fmt::format("has an object with more than {} keys", most_keys));
    }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& error) override {
        const std::string_view message = error.what();
        if (position > size && !keys_.empty()) {
            throw UnreadableReport(fmt::format("is truncated: it ends in the middle of the {}", kind));
        }
        throw UnreadableReport(
            fmt::format("is not a {}, which is JSON in UTF-8: {}", kind, message.substr(message.find("] ") + 2, 160)));
    }

    std::size_t size = 0;
    std::string kind;

private:
    std::vector<std::size_t> keys_;
};

void check_shape(const Json& json) {
    if (!json.is_object() || !json.contains("schema") || !json["schema"].is_number_integer() || json["schema"] < 1) {
        throw UnreadableReport("is not a cldoctor report: it has no schema number");
    }
    if (json["schema"] > Report{}.schema) {
        throw UnreadableReport(fmt::format("has schema {}, and this cldoctor reads up to {}; use a newer one",
                                           json["schema"].dump(), Report{}.schema));
    }
    for (const auto& [list, keys] : {std::pair{"drivers", Strings{"id"}},
                                     {"results", {"probe", "device", "status"}},
                                     {"findings", {"id", "severity"}}}) {
        if (!json.contains(list) || !json[list].is_array()) {
            throw UnreadableReport(fmt::format("is not a cldoctor report: it has no list of {}", list));
        }
        for (const std::string& key : keys) {
            if (!std::ranges::all_of(json[list],
                                     [&](const Json& item) { return item.contains(key) && !item[key].is_null(); })) {
                throw UnreadableReport(fmt::format("is damaged: one of its {} has no {}", list, key));
            }
        }
    }
}

} // namespace

void check_json(std::string_view text, const std::string& kind) {
    if (text.size() > largest_report) {
        throw UnreadableReport(fmt::format("is larger than {} MiB", largest_report >> 20));
    }
    if (text.empty()) {
        throw UnreadableReport("is empty");
    }
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw UnreadableReport("is in UTF-16, as PowerShell's > saves it; have cldoctor write the file with -o");
    }
    SizeLimits limits;
    limits.size = text.size();
    limits.kind = kind;
    Json::sax_parse(text, &limits);
}

Report parse_report(std::string_view text) {
    check_json(text, "report");
    const Json json = Json::parse(text);
    check_shape(json);
    try {
        auto report = from_json_value<Report>(json);
        for (Driver& driver : report.drivers) {
            driver.state = driver.state == State::skipped && !driver.devices.empty() ? State::ok : driver.state;
        }
        return report;
    } catch (const std::exception& error) {
        throw UnreadableReport(fmt::format("is damaged: {}", error.what()));
    }
}

} // namespace cldoctor
