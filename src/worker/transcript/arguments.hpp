#pragma once

#include "cl/entry_table.hpp"
#include "worker/transcript/symbols.hpp"

namespace cldoctor {

/// One OpenCL call as C, written while all that its arguments point to can still be read.
class CallSource {
public:
    /// `counter` is the expression for the data of a counting callback. Throws Inexpressible.
    CallSource(Symbols& symbols, Entry entry, std::span<const std::uint64_t> arguments, int first_slot,
               std::string counter);

    [[nodiscard]] const std::string& text() const { return text_; }
    /// Where its answers go.
    [[nodiscard]] std::vector<int> slots() const;
    /// It only asks, so it can be left out if nothing uses its answers.
    [[nodiscard]] bool only_asks() const { return info_.name.starts_with("clGet") && !uses_host_memory_; }

    /// Names what the call made, and notes its answers.
    void returned(std::uint64_t made);

private:
    struct Output {
        int slot;
        std::uint64_t address;
        std::size_t size;
    };

    [[nodiscard]] std::uint64_t named(std::string_view name) const;
    std::string argument(std::size_t index);
    std::string pointer(std::size_t index);
    std::optional<std::string> structure(std::size_t index);
    std::string host_memory(std::size_t index);
    std::string output(std::size_t index, std::size_t size);
    std::string sources(std::size_t index);
    std::string copy_of(std::uint64_t address, std::uint64_t size);
    template <class T, class Spell>
    std::string array(const std::string& type, std::uint64_t address, std::uint64_t count, Spell spell);

    Symbols& symbols_;
    Entry entry_;
    const EntryInfo& info_;
    std::vector<std::uint64_t> arguments_;
    int first_slot_;
    std::string counter_;
    std::vector<Output> outputs_;
    bool uses_host_memory_ = false;
    std::string made_name_;
    std::string pointer_name_;
    std::string text_;
};

} // namespace cldoctor
