#include <fmt/format.h>

#include "page.hpp"

namespace cldoctor {
namespace {

std::string value_text(const Json& value) {
    if (value.is_array()) {
        Strings items;
        std::ranges::transform(value, std::back_inserter(items), value_text);
        return join(items, ", ");
    }
    if (value.is_null()) {
        return "(no answer)";
    }
    return value.is_string() ? value.get<std::string>() : value.dump();
}

void write_properties(const Json& properties, const std::string& stem, Page& page) {
    if (!page.style().verbose) {
        return;
    }
    for (const auto& [name, value] : properties.items()) {
        page.line({{stem}, {fmt::format("{:<48} ", name), Tone::faint}, {value_text(value)}});
    }
}

void write_driver(const Driver& driver, Page& page) {
    page.line({{driver.id, Tone::strong}, {fmt::format("  {}-bit  {}", driver.bits, driver.library)}});
    const Strings sources = driver.reached_through ? Strings{"the loader alone"} : driver.registrations;
    page.line({{"│  "}, {sources.empty() ? "not registered" : "registered by " + listed(sources), Tone::faint}});
    if (driver.platforms.empty()) {
        page.line({{"└─ "}, {state_phrase(driver), Tone::bad}, {driver.error.empty() ? "" : ": " + driver.error}});
    }
    for (std::size_t index = 0; index < driver.platforms.size(); ++index) {
        const Platform& platform = driver.platforms[index];
        const bool last = index + 1 == driver.platforms.size();
        const std::string stem = last ? "   " : "│  ";
        page.line({{last ? "└─ " : "├─ "}, {platform.name + "  " + platform.version}});
        write_properties(platform.properties, stem + "│    ", page);
        auto left = std::ranges::count(driver.devices, index, &Device::platform);
        if (left == 0) {
            page.line({{stem + "└─ "}, {"no device", Tone::warning}});
        }
        for (const Device& device : driver.devices) {
            if (device.platform == index) {
                page.line({{stem + (--left == 0 ? "└─ " : "├─ ")},
                           {device.id, Tone::good},
                           {fmt::format("  {}  ({}, {})", device.name, device.type, device_version(device))}});
                write_properties(device.properties, stem + (left == 0 ? "     " : "│    "), page);
            }
        }
    }
}

} // namespace

std::string device_version(const Device& device) {
    Strings words = split(device.version, " ");
    words.resize(std::min<std::size_t>(words.size(), 2));
    return join(words, " ");
}

std::string state_phrase(const Survey& survey) {
    constexpr std::array phrases{"not examined", "does not load", "not a driver", "no platform",
                                 "no device",    "crashes",       "hangs",        "works"};
    return survey.incident && survey.state == State::crash && survey.incident->ending == Ending::exit
               ? "ends the process"
               : phrases.at(static_cast<std::size_t>(survey.state));
}

void write_tree(const Report& report, Page& page) {
    std::vector<Page::Row> loaders;
    for (const Loader& loader : report.loaders) {
        const std::string what = loader.load_error.empty() ? loader.title() : "does not load";
        loaders.push_back({{loader.in_use ? "Loader" : "  also", Tone::strong},
                           {fmt::format("{}-bit", loader.bits)},
                           {loader.path.empty() ? "none" : what + "  " + loader.path}});
    }
    page.table(loaders);
    for (const Driver& driver : report.drivers) {
        page.gap();
        write_driver(driver, page);
    }
    page.gap();
    for (const Registration& registration : report.registrations) {
        if (registration.library.empty()) {
            page.line({{registration.source + " " + registration.flaw_text, Tone::warning}});
        }
    }
}

} // namespace cldoctor
