// The pictures of `trace --watch` and of `profile`.

#include <cmath>

#include "render/durations.hpp"
#include "render/html.hpp"
#include "render/showing.hpp"

namespace cldoctor {
namespace {

using PlotPoints = std::vector<std::pair<std::uint64_t, const MemorySummary*>>;

constexpr std::size_t most_plots = 48;

std::string range_plot(const std::string& title, const PlotPoints& points) {
    constexpr double left = 78;
    constexpr double width = 330;
    constexpr double top = 8;
    constexpr double height = 100;
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    double first_size = 0;
    for (const auto& [number, summary] : points) {
        low = std::min(low, summary->least.value_or(low));
        high = std::max(high, summary->greatest.value_or(high));
        first_size = first_size > 0
                         ? first_size
                         : std::max(std::abs(summary->least.value_or(0)), std::abs(summary->greatest.value_or(0)));
    }
    std::tie(low, high) = low <= high ? std::pair(low, high) : std::pair(0.0, 0.0);
    // Values that blow up would flatten all that came before.
    const bool is_logarithmic = first_size > 0 && std::max(-low, high) > 1000 * first_size;
    const auto scaled = [&](double value) {
        return is_logarithmic ? std::copysign(std::log(std::abs(value) + first_size) - std::log(first_size), value)
                              : value / 2;
    };
    const auto y_of = [&](double value) {
        return top + (high > low ? height * (scaled(high) - scaled(value)) / (scaled(high) - scaled(low)) : height / 2);
    };
    const auto [start, end] = std::ranges::minmax(points, {}, &PlotPoints::value_type::first);
    const double step = width / static_cast<double>(end.first - start.first + 1);
    std::string marks;
    std::optional<std::uint64_t> spoilt;
    for (const auto& [number, summary] : points) {
        const double x = left + step * static_cast<double>(number - start.first);
        const double upper = summary->greatest ? y_of(*summary->greatest) : top;
        const double lower = summary->least ? y_of(*summary->least) : top + height;
        marks += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"{}/>)", x, upper,
                             std::max(step * 0.85, 1.0), std::max(lower - upper, 1.5),
                             summary->is_finite() ? "" : R"( class="spoilt")");
        spoilt = spoilt || summary->is_finite() ? spoilt : number;
    }
    const auto label = [](double x, double y, const char* anchor, const std::string& text) {
        return element("text", text, fmt::format(R"(x="{}" y="{}" text-anchor="{}")", x, y, anchor));
    };
    marks += fmt::format(R"(<path d="M{} {}v{}h{}"/>)", left - 2, top, height + 3, width + 2) +
             label(left - 6, top + 8, "end", fmt::format("{:.4g}", high)) +
             label(left - 6, top + height, "end", fmt::format("{:.4g}", low)) +
             label(left, top + height + 17, "start", fmt::format("launch {}", start.first)) +
             label(left + width, top + height + 17, "end", std::to_string(end.first));
    Strings remarks{spoilt ? fmt::format("first NaN or infinity after launch {}", *spoilt) : "",
                    is_logarithmic ? "logarithmic scale" : ""};
    std::erase(remarks, "");
    return element("figure",
                   element("figcaption", html_text(title) + element("small", join(remarks, "; "))) +
                       element("svg", marks,
                               fmt::format(R"(viewBox="0 0 412 130" role="img" aria-label="{}")", html_text(title)))) +
           "\n";
}

} // namespace

std::string range_plots(const Watch& watch) {
    std::map<std::pair<std::string, std::size_t>, std::pair<std::string, PlotPoints>> series;
    for (const WatchedLaunch& launch : watch.launches) {
        for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
            if (const WatchedArgument& argument = launch.arguments[index]; argument.after) {
                auto& [title, points] = series[{launch.kernel, index}];
                title = fmt::format("{}: {}", launch.kernel, argument_label(argument, index));
                points.emplace_back(launch.number, &*argument.after);
            }
        }
    }
    std::string plots;
    std::size_t count = 0;
    for (const auto& [key, each] : series) {
        plots += each.second.size() > 1 && ++count <= most_plots ? range_plot(each.first, each.second) : "";
    }
    return plots.empty() ? "" : element("div", plots, R"(class="plots")");
}

std::string split_picture(const Profile& profile) {
    std::string bar;
    std::string legend;
    for (const TimeShare& share : profile.split) {
        const std::string colour = fmt::format(R"(class="use-{}")", name_of(share.use));
        bar += element(
            "span", "",
            fmt::format(R"({} style="width: {:.2f}%")", colour, 100 * share.seconds / std::max(profile.seconds, 1e-9)));
        legend +=
            element("span", element("i", "", colour) + use_label(share.use) + ": " + duration_text(share.seconds));
    }
    return element("div", bar, R"(class="split")") + element("div", legend, R"(class="legend")");
}

} // namespace cldoctor
