// Reads histories out of a ledger's memory, trusting none of it.

#include <algorithm>
#include <unordered_map>

#include "book.hpp"

namespace cldoctor {
namespace {

std::string stored_text(const book::Pages& pages, Ledger::Text text) {
    constexpr std::size_t longest = 1024;
    const std::string_view rest = std::string_view(pages.text.data(), pages.text.size())
                                      .substr(std::min(static_cast<std::size_t>(text), pages.text.size()), longest);
    return std::string(rest.substr(0, rest.find('\0')));
}

LedgerEntry entry_from(const book::Pages& pages, const book::Line& line) {
    LedgerEntry entry;
    entry.change = std::min(line.change, LedgerChange::used);
    entry.milliseconds = static_cast<double>(line.nanoseconds) / 1e6;
    entry.thread = line.thread;
    entry.count = line.count;
    if (line.driver_count != book::unknown_count) {
        entry.driver_count = line.driver_count;
    }
    if (entry.change == LedgerChange::status) {
        entry.status = line.status;
    }
    entry.reason = stored_text(pages, line.reason);
    return entry;
}

Misuse misuse_in(const book::Life& life, bool over) {
    if (life.misuse != Misuse::none) {
        return std::min(life.misuse, Misuse::use_after_release);
    }
    if (life.must_be_set != 0 && life.finished == 0 && (over || life.count <= 0)) {
        return Misuse::never_set;
    }
    return over && life.count > 0 ? Misuse::leak : Misuse::none;
}

History history_from(const book::Pages& pages, const book::Life& life, Misuse misuse) {
    History history;
    history.id = life.creation.life;
    history.kind = stored_text(pages, life.kind);
    history.subject = stored_text(pages, life.subject);
    history.within = stored_text(pages, life.within);
    const auto kept = std::min(life.wait_count, static_cast<std::uint32_t>(life.waits_on.size()));
    history.waits_on.assign(life.waits_on.begin(), life.waits_on.begin() + kept);
    history.waits_omitted = life.wait_count - kept;
    history.entries = {entry_from(pages, life.creation)};
    history.entries_omitted = life.later_lines;
    history.count = life.count;
    history.finished = life.finished != 0;
    history.misuse = misuse;
    return history;
}

book::Pages pages_to_read(std::span<const std::byte> memory) {
    return book::Pages({const_cast<std::byte*>(memory.data()), memory.size()});
}

} // namespace

std::vector<History> book::histories_in(const Pages& pages, bool over) {
    std::vector<History> histories;
    for (const Life& life : pages.lives.first(std::min<std::size_t>(pages.header.lives_used, pages.lives.size()))) {
        if (const Misuse misuse = misuse_in(life, over); !over || misuse != Misuse::none) {
            histories.push_back(history_from(pages, life, misuse));
        }
    }
    std::ranges::sort(histories, {}, &History::id);
    std::unordered_map<std::uint32_t, History*> by_id;
    for (History& history : histories) {
        by_id[history.id] = &history;
    }
    const std::uint64_t written = pages.header.lines_written;
    for (auto back = std::min<std::uint64_t>(written, pages.lines.size()); back > 0; --back) {
        const Line& line = pages.lines[static_cast<std::size_t>((written - back) % pages.lines.size())];
        if (const auto found = by_id.find(line.life); found != by_id.end()) {
            found->second->entries.push_back(entry_from(pages, line));
            found->second->entries_omitted -= found->second->entries_omitted > 0 ? 1 : 0;
        }
    }
    return histories;
}

std::vector<History> Ledger::read(std::span<const std::byte> memory) {
    return memory.size() < least_bytes ? std::vector<History>{} : book::histories_in(pages_to_read(memory), false);
}

std::uint32_t Ledger::untracked(std::span<const std::byte> memory) {
    return memory.size() < least_bytes ? 0 : pages_to_read(memory).header.untracked;
}

} // namespace cldoctor
