#pragma once

// The histories of reference-counted objects. The ledger makes no OpenCL call: it is told what happens.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cldoctor {

enum class LedgerChange : std::uint8_t { created, retained, released, status, used };

/// `leak` and `never_set` are known only from an audit.
enum class Misuse : std::uint8_t { none, leak, never_set, over_release, use_after_release };

struct LedgerEntry {
    LedgerChange change = LedgerChange::created;
    double milliseconds = 0;  ///< Since the ledger was opened.
    std::uint32_t thread = 0; ///< Threads are numbered as they first write to a ledger.
    std::int32_t count = 0;   ///< References that the program holds afterwards.
    std::optional<std::int32_t> driver_count;
    std::optional<std::int32_t> status;
    std::string reason;
};

/// One life of a handle. A handle that the driver hands out again starts another.
struct History {
    std::uint32_t id = 0;
    std::string kind; ///< "event", "user event", or whatever else the ledger was told of.
    std::string subject;
    std::string within; ///< The larger piece of work that it is part of.
    std::vector<std::uint32_t> waits_on;
    std::uint32_t waits_omitted = 0;
    std::vector<LedgerEntry> entries;
    std::uint32_t entries_omitted = 0; ///< Those after the first that newer ones have overwritten.
    std::int32_t count = 0;
    bool finished = false; ///< Its status was seen to be complete or negative.
    Misuse misuse = Misuse::none;
};

/// A heading and a table.
std::vector<std::string> history_lines(const History& history);

/// Any thread may use a ledger. Its memory for histories is fixed: when that is full, the oldest entries and the
/// objects that were released longest ago make room. An object that finds no room is only counted, on the heap.
class Ledger {
public:
    using Handle = const void*;

    /// A text that the ledger has stored. The default is the empty one.
    enum class Text : std::uint32_t {};

    struct Remark {
        Text reason{};
        std::optional<std::int32_t> driver_count{};
    };

    struct Origin {
        Text kind{};
        Text subject{};
        Text within{};
        bool must_be_set = false; ///< A user event.
        std::span<const Handle> waits_on{};
    };

    static constexpr std::size_t least_bytes = std::size_t{64} << 10;

    /// The default has room for about 40,000 objects and 250,000 entries.
    explicit Ledger(std::size_t bytes = std::size_t{16} << 20);
    /// Writes into this memory, aligned to 8 bytes. If that is shared, read() works after a crash.
    explicit Ledger(std::span<std::byte> memory);
    ~Ledger();
    Ledger(const Ledger&) = delete;
    Ledger& operator=(const Ledger&) = delete;

    Text text(std::string_view text);

    void created(Handle handle, const Origin& origin, const Remark& remark);
    // These ignore a handle that the ledger does not know, and say whether the call is a misuse.
    Misuse retained(Handle handle, const Remark& remark);
    Misuse released(Handle handle, const Remark& remark);
    Misuse status_changed(Handle handle, std::int32_t status, const Remark& remark);
    /// Leaves an entry only if the object has been released.
    Misuse used(Handle handle, const Remark& remark);

    /// How many references the program holds; 0 for a handle that the ledger does not know.
    [[nodiscard]] std::int32_t references(Handle handle) const;

    /// In order of creation.
    [[nodiscard]] std::vector<History> histories() const;
    /// The histories with a misuse, given that the work is over and nothing should be held any more.
    [[nodiscard]] std::vector<History> audit() const;
    /// Grows with every entry.
    [[nodiscard]] std::uint64_t entry_count() const;

    /// The histories in a ledger's memory, whatever has become of its process or been written over it.
    static std::vector<History> read(std::span<const std::byte> memory);
    /// How many objects had no room because so many others were still held.
    static std::uint32_t untracked(std::span<const std::byte> memory);

private:
    class Writer;
    std::unique_ptr<Writer> writer_;
};

} // namespace cldoctor
