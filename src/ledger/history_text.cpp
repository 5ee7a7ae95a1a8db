#include <array>
#include <iomanip>
#include <sstream>

#include "cldoctor/ledger.hpp"

namespace cldoctor {
namespace {

std::string change_word(const LedgerEntry& entry) {
    constexpr std::array changes{"created", "retained", "released", "status", "used"};
    constexpr std::array statuses{"complete", "running", "submitted", "queued"};
    if (!entry.status) {
        return changes.at(static_cast<std::size_t>(entry.change));
    }
    const auto index = static_cast<std::size_t>(*entry.status);
    return index < statuses.size() ? statuses.at(index) : "error " + std::to_string(*entry.status);
}

std::string waits_phrase(const History& history) {
    std::string ids;
    for (const std::uint32_t id : history.waits_on) {
        ids += (ids.empty() ? "" : " ") + (id == 0 ? "?" : std::to_string(id));
    }
    const std::string more =
        history.waits_omitted == 0 ? "" : " and " + std::to_string(history.waits_omitted) + " more";
    return ids.empty() ? "" : ", waiting on [" + ids + more + "]";
}

std::string entry_line(const LedgerEntry& entry, const std::string& tail) {
    std::ostringstream line;
    line << std::setw(7) << entry.count << std::setw(8)
         << (entry.driver_count ? std::to_string(*entry.driver_count) : "-") << std::fixed << std::setprecision(3)
         << std::setw(11) << entry.milliseconds << " ms" << std::setw(8) << entry.thread << "  " << std::left
         << std::setw(entry.reason.empty() ? 0 : 10) << change_word(entry) << entry.reason << tail;
    return line.str();
}

} // namespace

std::vector<std::string> history_lines(const History& history) {
    constexpr std::array flags{"", "  LEAKED", "  NEVER SET", "  RELEASED TOO OFTEN", "  USED AFTER RELEASE"};
    std::vector<std::string> lines{history.kind + " " + std::to_string(history.id) + "  " + history.subject +
                                       (history.within.empty() ? "" : " in (" + history.within + ")") +
                                       flags.at(static_cast<std::size_t>(history.misuse)),
                                   "  count  driver          time  thread  what"};
    for (const LedgerEntry& entry : history.entries) {
        const bool first = &entry == history.entries.data();
        lines.push_back(entry_line(entry, first ? waits_phrase(history) : ""));
        if (first && history.entries_omitted > 0) {
            lines.push_back("  (" + std::to_string(history.entries_omitted) + " entries were not kept)");
        }
    }
    return lines;
}

} // namespace cldoctor
