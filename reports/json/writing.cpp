#include "json/writing.hpp"

#include "json/conversion.hpp"

namespace cldoctor {
namespace {

template <class T> std::string indented(const T& value) {
    return conversion::write(value).dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

} // namespace

std::string json_text(const Report& report) { return indented(report); }

std::string json_text(const Comparison& comparison) { return indented(comparison); }

std::string json_text(const std::vector<ProbeInfo>& probes) { return indented(probes); }

std::string json_text(const std::vector<Topic>& topics) { return indented(topics); }

std::string json_string(const std::string& text) {
    return Json(text).dump(-1, ' ', true, Json::error_handler_t::replace);
}

} // namespace cldoctor
