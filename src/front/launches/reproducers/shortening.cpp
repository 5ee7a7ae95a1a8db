#include "front/launches/reproducers/shortening.hpp"

namespace cldoctor {
namespace {

/// A line that is left out still declares what later lines use.
void leave_out(SourceLine& line) {
    line.text.clear();
    line.object.clear();
    line.reads.clear();
}

bool any_line_has(const std::vector<SourceLine>& lines, const std::string& text) {
    return std::ranges::any_of(lines, [&](const SourceLine& line) { return contains(line.text, text); });
}

/// Takes out each retain together with the next release of its object. A callback that releases an event needs all of
/// its references.
std::vector<SourceLine> without_pairs(std::vector<SourceLine> lines) {
    std::map<std::string, std::vector<SourceLine*>> retains;
    for (SourceLine& line : std::span(lines).first(lines.size() - 1)) {
        if (line.object.empty() || any_line_has(lines, ", " + line.object + ", RELEASE_EVENT")) {
            continue;
        }
        std::vector<SourceLine*>& unmatched = retains[line.object];
        if (line.retains) {
            unmatched.push_back(&line);
        } else if (!unmatched.empty()) {
            leave_out(*unmatched.back());
            unmatched.pop_back();
            leave_out(line);
        }
    }
    return lines;
}

/// Releasing a queue flushes it, and releasing an event is a callback's only deadline, so those stay.
std::vector<SourceLine> without_counts_and_checks(std::vector<SourceLine> lines) {
    const bool has_callbacks = any_line_has(lines, "Callback(");
    for (SourceLine& line : std::span(lines).first(lines.size() - 1)) {
        const bool only_counts =
            !line.object.empty() && !contains(line.text, "Queue(") && !(has_callbacks && contains(line.text, "Event("));
        if (only_counts || line.only_checks) {
            leave_out(line);
        }
    }
    return lines;
}

} // namespace

std::vector<std::vector<SourceLine>> shorter_transcripts(const std::vector<SourceLine>& lines) {
    // A leak is about the releases. So is a check of what a release returns, which needs each retain before it.
    if (lines.empty() || any_line_has(lines, "memory_grows(") || any_line_has(lines, "TRY(status = clRelease")) {
        return {};
    }
    const std::vector<SourceLine> unpaired = without_pairs(lines);
    return {without_counts_and_checks(unpaired), unpaired};
}

} // namespace cldoctor
