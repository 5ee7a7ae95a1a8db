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

std::string composed_expression(const Graph& graph, int position, std::string_view within) {
    const GraphStep& step = graph.step(position);
    Strings parts;
    for (const int part : step.list) {
        parts.push_back(composed_expression(graph, part, step.what));
    }
    if (step.what != "+" && step.what != "*") {
        return graph.name_of_step(position) + (parts.empty() ? "" : "(" + join(parts, ", ") + ")");
    }
    const std::string text = join(parts, " " + step.what + " ");
    return within == "*" || within == step.what ? "(" + text + ")" : text;
}

} // namespace

bool GraphStep::acts_on_one_event() const { return includes({"open", "callback", "relay", "release"}, what); }

bool GraphStep::has_queue() const { return !acts_on_one_event() && what != "gate" && what != "wait"; }

bool GraphStep::has_event() const {
    return !includes({"open", "callback", "release", "wait", "finish", "old-barrier"}, what);
}

std::string Graph::expression() const {
    if (join) {
        return composed_expression(*this, root(), "") + ", joined by " + (join == "marker" ? "markers" : *join);
    }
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
    return cldoctor::join(parts, "; ");
}

} // namespace cldoctor
