#include <fmt/core.h>

#include "render/page.hpp"

namespace cldoctor {
namespace {

void write_properties(const Properties& properties, const std::string& stem, Page& page) {
    if (!page.style().verbose) {
        return;
    }
    for (const auto& [name, value] : properties) {
        page.line({{stem}, {fmt::format("{:<48} ", name), Tone::faint}, {value.text()}});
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
                           {fmt::format("  {}  ({}, {})", device.name, device.type, device_version(device))},
                           {device.platform_number ? fmt::format("  platform {}, device {}", *device.platform_number,
                                                                 device.device_number.value_or(0))
                                                   : "",
                            Tone::strong}});
                write_properties(device.properties, stem + (left == 0 ? "     " : "│    "), page);
            }
        }
    }
}

} // namespace

void write_tree(const Report& report, Page& page) {
    std::vector<Page::Row> loaders;
    for (const Loader& loader : report.loaders) {
        const std::string what = loader.load_error.empty() ? loader.title() : "does not load";
        loaders.push_back({{loader.in_use ? "Loader" : "  also", Tone::strong},
                           {fmt::format("{}-bit", loader.bits)},
                           {loader.path.empty() ? "none" : what + "  " + loader.path}});
    }
    for (const Layer& layer : report.layers) {
        loaders.push_back({{"Layer", Tone::strong},
                           {layer.in_effect ? "in use" : "unused"},
                           {layer.library + "  from " + layer.source}});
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
