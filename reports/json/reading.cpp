#include "json/reading.hpp"

#include <fmt/core.h>

#include "json/conversion.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t deepest_nesting = 32;
constexpr std::size_t most_keys = 4096;
// Two bytes of text make a value of 16 bytes, and three a struct of a thousand. The largest report that cldoctor writes
// has a line for each value.
constexpr std::size_t most_values = 4'000'000;
constexpr std::size_t most_objects = 250'000;

/// Refuses what would overflow the stack, fill the memory or take quadratic time, before anything is built from it.
class SizeLimits : public nlohmann::json_sax<Json> {
public:
    bool null() override { return count_value(); }
    bool boolean(bool /*value*/) override { return count_value(); }
    bool number_integer(number_integer_t /*value*/) override { return count_value(); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return count_value(); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count_value(); }
    bool string(string_t& /*value*/) override { return count_value(); }
    bool binary(binary_t& /*value*/) override { return count_value(); }
    bool end_object() override { return end_array(); }

    bool start_object(std::size_t count) override {
        return ++objects_ <= most_objects
                   ? start_array(count)
                   : throw UnreadableReport(fmt::format("has more than {} objects", most_objects));
    }

    bool start_array(std::size_t /*count*/) override {
        keys_.push_back(0);
        return keys_.size() <= deepest_nesting
                   ? count_value()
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
    bool count_value() {
        return ++values_ <= most_values ? true
                                        : throw UnreadableReport(fmt::format("has more than {} values", most_values));
    }

    std::vector<std::size_t> keys_;
    std::size_t values_ = 0;
    std::size_t objects_ = 0;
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

void check_json(std::string_view text, const std::string& kind, std::size_t most_bytes) {
    if (text.size() > most_bytes) {
        throw UnreadableReport(fmt::format("is larger than {} MiB", most_bytes >> 20));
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
    check_json(text, "report", largest_report);
    const Json json = Json::parse(text);
    check_shape(json);
    try {
        auto report = from_json_value<Report>(json);
        for (Driver& driver : report.drivers) {
            driver.state = driver.state == State::skipped && !driver.devices.empty() ? State::ok : driver.state;
        }
        return report;
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        throw UnreadableReport(fmt::format("is damaged: {}", error.what()));
    }
}

} // namespace cldoctor
