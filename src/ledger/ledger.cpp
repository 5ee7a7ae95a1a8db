#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "book.hpp"

namespace cldoctor {
namespace {

std::uint32_t thread_number() {
    static std::atomic<std::uint32_t> threads{0};
    thread_local const std::uint32_t number = ++threads;
    return number;
}

std::span<std::byte> large_enough(std::span<std::byte> memory) {
    if (memory.data() == nullptr || memory.size() < Ledger::least_bytes) {
        throw std::invalid_argument("a ledger needs at least 64 KiB of memory");
    }
    return memory;
}

} // namespace

class Ledger::Writer {
public:
    /// Pages from calloc cost nothing until they are written.
    explicit Writer(std::size_t bytes)
        : own_memory_(std::calloc(bytes, 1)),
          pages_(large_enough({static_cast<std::byte*>(own_memory_.get()), bytes})) {
        open();
    }

    explicit Writer(std::span<std::byte> memory) : pages_(large_enough(memory)) { open(); }

    Text text(std::string_view text) {
        const std::lock_guard lock(mutex_);
        if (const auto found = texts_.find(text); found != texts_.end()) {
            return found->second;
        }
        std::uint32_t& used = pages_.header.text_used;
        if (text.size() >= pages_.text.size() - used) {
            return {};
        }
        const Text stored{used};
        char* const place = &pages_.text[used];
        *std::copy(text.begin(), text.end(), place) = '\0';
        used += static_cast<std::uint32_t>(text.size() + 1);
        texts_.emplace(std::string_view(place, text.size()), stored);
        return stored;
    }

    void begin_life(Handle handle, const Origin& origin, const Remark& remark) {
        const std::lock_guard lock(mutex_);
        book::Life life{};
        life.kind = origin.kind;
        life.subject = origin.subject;
        life.within = origin.within;
        life.must_be_set = origin.must_be_set ? 1 : 0;
        life.count = 1;
        life.wait_count = static_cast<std::uint32_t>(origin.waits_on.size());
        for (std::size_t index = 0; index < std::min(origin.waits_on.size(), life.waits_on.size()); ++index) {
            const book::Life* const awaited = life_of(origin.waits_on[index]);
            life.waits_on[index] = awaited != nullptr ? awaited->creation.life : 0;
        }
        life.creation = line_for(++lives_begun_, LedgerChange::created, 1, 0, remark);
        if (book::Life* const place = free_place()) {
            *place = life;
            current_[handle] = place;
        } else {
            current_.erase(handle);
            ++pages_.header.untracked;
        }
    }

    Misuse add(Handle handle, LedgerChange change, std::int32_t status, const Remark& remark) {
        const std::lock_guard lock(mutex_);
        book::Life* const life = life_of(handle);
        if (life == nullptr || (change == LedgerChange::used && life->count > 0)) {
            return Misuse::none;
        }
        Misuse misuse = Misuse::none;
        if (life->count <= 0) {
            misuse = change == LedgerChange::released ? Misuse::over_release : Misuse::use_after_release;
            life->misuse = life->misuse == Misuse::none ? misuse : life->misuse;
            life->count -= change == LedgerChange::released ? 1 : 0;
        } else if (change == LedgerChange::retained) {
            ++life->count;
        } else if (change == LedgerChange::released && --life->count == 0) {
            ended_.emplace_back(handle, life);
        }
        if (change == LedgerChange::status && status <= 0) {
            life->finished = 1;
        }
        book::Header& header = pages_.header;
        pages_.lines[static_cast<std::size_t>(header.lines_written % pages_.lines.size())] =
            line_for(life->creation.life, change, life->count, status, remark);
        ++header.lines_written;
        ++life->later_lines;
        return misuse;
    }

    std::vector<History> histories(bool over) {
        const std::lock_guard lock(mutex_);
        return book::histories_in(pages_, over);
    }

    std::uint64_t entry_count() {
        const std::lock_guard lock(mutex_);
        return pages_.header.lines_written + lives_begun_;
    }

private:
    void open() {
        pages_.header = {};
        text("");
    }

    book::Life* life_of(Handle handle) const {
        const auto found = current_.find(handle);
        return found == current_.end() ? nullptr : found->second;
    }

    /// A history that shows a misuse is never given up.
    book::Life* free_place() {
        if (pages_.header.lives_used < pages_.lives.size()) {
            return &pages_.lives[pages_.header.lives_used++];
        }
        while (!ended_.empty()) {
            const auto [handle, life] = ended_.front();
            ended_.pop_front();
            if (life->misuse == Misuse::none && (life->must_be_set == 0 || life->finished != 0)) {
                if (life_of(handle) == life) {
                    current_.erase(handle);
                }
                return life;
            }
        }
        return nullptr;
    }

    book::Line line_for(std::uint32_t life, LedgerChange change, std::int32_t count, std::int32_t status,
                        const Remark& remark) const {
        const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - opened_;
        return {static_cast<std::uint64_t>(elapsed.count()),       life,   thread_number(), count,
                remark.driver_count.value_or(book::unknown_count), status, remark.reason,   change};
    }

    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };

    std::unique_ptr<void, Free> own_memory_;
    book::Pages pages_;
    std::mutex mutex_;
    std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
    std::uint32_t lives_begun_ = 0;
    std::unordered_map<std::string_view, Text> texts_;
    std::unordered_map<Handle, book::Life*> current_;
    std::deque<std::pair<Handle, book::Life*>> ended_;
};

Ledger::Ledger(std::size_t bytes) : writer_(std::make_unique<Writer>(bytes)) {}

Ledger::Ledger(std::span<std::byte> memory) : writer_(std::make_unique<Writer>(memory)) {}

Ledger::~Ledger() = default;

Ledger::Text Ledger::text(std::string_view text) { return writer_->text(text); }

void Ledger::created(Handle handle, const Origin& origin, const Remark& remark) {
    writer_->begin_life(handle, origin, remark);
}

Misuse Ledger::retained(Handle handle, const Remark& remark) {
    return writer_->add(handle, LedgerChange::retained, 0, remark);
}

Misuse Ledger::released(Handle handle, const Remark& remark) {
    return writer_->add(handle, LedgerChange::released, 0, remark);
}

Misuse Ledger::status_changed(Handle handle, std::int32_t status, const Remark& remark) {
    return writer_->add(handle, LedgerChange::status, status, remark);
}

Misuse Ledger::used(Handle handle, const Remark& remark) { return writer_->add(handle, LedgerChange::used, 0, remark); }

std::vector<History> Ledger::histories() const { return writer_->histories(false); }

std::vector<History> Ledger::audit() const { return writer_->histories(true); }

std::uint64_t Ledger::entry_count() const { return writer_->entry_count(); }

} // namespace cldoctor
