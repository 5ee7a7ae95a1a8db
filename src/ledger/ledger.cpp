#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "layout.hpp"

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
        : own_memory_(std::calloc(bytes, 1), std::free),
          regions_(large_enough({static_cast<std::byte*>(own_memory_.get()), bytes})) {
        open();
    }

    explicit Writer(std::span<std::byte> memory) : regions_(large_enough(memory)) { open(); }

    Text text(std::string_view text) {
        const std::lock_guard lock(mutex_);
        if (const auto found = texts_.find(text); found != texts_.end()) {
            return found->second;
        }
        std::uint32_t& used = regions_.header.text_used;
        if (text.size() >= regions_.text.size() - used) {
            return {};
        }
        const Text stored{used};
        char* const place = &regions_.text[used];
        *std::copy(text.begin(), text.end(), place) = '\0';
        used += static_cast<std::uint32_t>(text.size() + 1);
        texts_.emplace(std::string_view(place, text.size()), stored);
        return stored;
    }

    void add_object(Handle handle, const Origin& origin, const Remark& remark) {
        const std::lock_guard lock(mutex_);
        layout::Object object{};
        object.kind = origin.kind;
        object.subject = origin.subject;
        object.within = origin.within;
        object.must_be_set = origin.must_be_set ? 1 : 0;
        object.count = 1;
        object.wait_count = static_cast<std::uint32_t>(origin.waits_on.size());
        for (std::size_t index = 0; index < std::min(origin.waits_on.size(), object.waits_on.size()); ++index) {
            const layout::Object* const awaited = object_of(origin.waits_on[index]);
            object.waits_on[index] = awaited != nullptr ? awaited->creation.object : 0;
        }
        object.creation = entry_for(++objects_created_, LedgerChange::created, 1, 0, remark);
        if (layout::Object* const place = free_place()) {
            *place = object;
            current_[handle] = place;
            if (!counts_without_history_.empty()) {
                counts_without_history_.erase(handle);
            }
        } else {
            current_.erase(handle);
            counts_without_history_[handle] = 1;
            ++regions_.header.untracked;
        }
    }

    Misuse add(Handle handle, LedgerChange change, std::int32_t status, const Remark& remark) {
        const std::lock_guard lock(mutex_);
        layout::Object* const object = object_of(handle);
        if (object == nullptr) {
            count_without_history(handle, change);
        }
        if (object == nullptr || (change == LedgerChange::used && object->count > 0)) {
            return Misuse::none;
        }
        Misuse misuse = Misuse::none;
        if (object->count <= 0) {
            misuse = change == LedgerChange::released ? Misuse::over_release : Misuse::use_after_release;
            object->misuse = object->misuse == Misuse::none ? misuse : object->misuse;
            object->count -= change == LedgerChange::released ? 1 : 0;
        } else if (change == LedgerChange::retained) {
            ++object->count;
        } else if (change == LedgerChange::released && --object->count == 0) {
            ended_.emplace_back(handle, object);
        }
        if (change == LedgerChange::status && status <= 0) {
            object->finished = 1;
        }
        layout::Header& header = regions_.header;
        regions_.entries[static_cast<std::size_t>(header.entries_written % regions_.entries.size())] =
            entry_for(object->creation.object, change, object->count, status, remark);
        ++header.entries_written;
        ++object->later_entries;
        return misuse;
    }

    std::int32_t references(Handle handle) {
        const std::lock_guard lock(mutex_);
        if (const layout::Object* const object = object_of(handle)) {
            return std::max(object->count, 0);
        }
        const auto found = counts_without_history_.find(handle);
        return found == counts_without_history_.end() ? 0 : found->second;
    }

    std::vector<History> histories(bool over) {
        const std::lock_guard lock(mutex_);
        return layout::histories_in(regions_, over);
    }

    std::uint64_t entry_count() {
        const std::lock_guard lock(mutex_);
        return regions_.header.entries_written + objects_created_;
    }

private:
    void open() {
        regions_.header = {};
        text("");
    }

    layout::Object* object_of(Handle handle) const {
        const auto found = current_.find(handle);
        return found == current_.end() ? nullptr : found->second;
    }

    void count_without_history(Handle handle, LedgerChange change) {
        const auto found = counts_without_history_.find(handle);
        if (found == counts_without_history_.end()) {
            return;
        }
        if (change == LedgerChange::retained) {
            ++found->second;
        } else if (change == LedgerChange::released && --found->second == 0) {
            counts_without_history_.erase(found);
        }
    }

    /// A history that shows a misuse is never given up.
    layout::Object* free_place() {
        if (regions_.header.objects_used < regions_.objects.size()) {
            return &regions_.objects[regions_.header.objects_used++];
        }
        while (!ended_.empty()) {
            const auto [handle, object] = ended_.front();
            ended_.pop_front();
            if (object->misuse == Misuse::none && (object->must_be_set == 0 || object->finished != 0)) {
                if (object_of(handle) == object) {
                    current_.erase(handle);
                }
                return object;
            }
        }
        return nullptr;
    }

    layout::Entry entry_for(std::uint32_t object, LedgerChange change, std::int32_t count, std::int32_t status,
                            const Remark& remark) const {
        const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - opened_;
        return {static_cast<std::uint64_t>(elapsed.count()),         object, thread_number(), count,
                remark.driver_count.value_or(layout::unknown_count), status, remark.reason,   change};
    }

    std::unique_ptr<void, void (*)(void*)> own_memory_{nullptr, std::free};
    layout::Regions regions_;
    std::mutex mutex_;
    std::chrono::steady_clock::time_point opened_ = std::chrono::steady_clock::now();
    std::uint32_t objects_created_ = 0;
    std::unordered_map<std::string_view, Text> texts_;
    std::unordered_map<Handle, layout::Object*> current_;
    std::unordered_map<Handle, std::int32_t> counts_without_history_;
    std::deque<std::pair<Handle, layout::Object*>> ended_;
};

Ledger::Ledger(std::size_t bytes) : writer_(std::make_unique<Writer>(bytes)) {}

Ledger::Ledger(std::span<std::byte> memory) : writer_(std::make_unique<Writer>(memory)) {}

Ledger::~Ledger() = default;

Ledger::Text Ledger::text(std::string_view text) { return writer_->text(text); }

void Ledger::created(Handle handle, const Origin& origin, const Remark& remark) {
    writer_->add_object(handle, origin, remark);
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

std::int32_t Ledger::references(Handle handle) const { return writer_->references(handle); }

std::vector<History> Ledger::histories() const { return writer_->histories(false); }

std::vector<History> Ledger::audit() const { return writer_->histories(true); }

std::uint64_t Ledger::entry_count() const { return writer_->entry_count(); }

} // namespace cldoctor
