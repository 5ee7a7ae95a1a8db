#include "model/graph.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace cldoctor {
namespace {

std::string event_names(const GraphStep& step) {
    Strings names;
    for (const int entry : step.list) {
        names.push_back(entry >= 0 ? fmt::format("e{}", entry) : entry == GraphStep::finished_command ? "done" : "set");
    }
    return join(names, " ");
}

std::string callback_details(const GraphStep& step) {
    constexpr std::array statuses{"complete", "running", "submitted"};
    constexpr std::array actions{"", ", reads status", ", releases it"};
    return fmt::format(", {}{}{}", statuses.at(static_cast<std::size_t>(step.callback_status())),
                       actions.at(static_cast<std::size_t>(step.callback_action())),
                       step.copies > 1 ? fmt::format(", {} times", step.copies) : "");
}

} // namespace

bool GraphStep::acts_on_one_event() const { return includes({"open", "callback", "relay", "release"}, what); }

bool GraphStep::has_queue() const { return !acts_on_one_event() && what != "gate" && what != "wait"; }

bool GraphStep::has_event() const {
    return !includes({"open", "callback", "release", "wait", "finish", "old-barrier"}, what);
}

std::string Graph::expression() const {
    Strings parts;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const GraphStep& step = steps[index];
        std::string text = step.has_event() ? fmt::format("e{} = ", index) : "";
        if (step.has_queue()) {
            const bool unordered = std::ranges::find(out_of_order, step.queue) != out_of_order.end();
            text += fmt::format("{}{}.", unordered ? "unordered" : "q", step.queue);
        }
        text += (step.blocking ? "blocking-" : "") + step.what;
        if (step.acts_on_one_event()) {
            text += fmt::format("({}{})", event_names(step), step.what == "callback" ? callback_details(step) : "");
        } else if (!step.list.empty()) {
            text += fmt::format("[{}]", event_names(step));
        }
        parts.push_back(text);
    }
    return join(parts, "; ");
}

} // namespace cldoctor
