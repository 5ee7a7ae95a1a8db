#pragma once

#include <map>
#include <span>

#include "opencl/call.hpp"
#include "protocol/messages.hpp"

namespace cldoctor {

/// Thrown where a step cannot be written as C. The text completes "the probe ...".
struct Inexpressible {
    std::string reason;
};

/// What a reproducer calls the handles, the memory and the answers of its calls.
class Symbols {
public:
    Symbols(std::uint64_t platform, std::uint64_t device);

    /// The next element of an array, such as "event[3]".
    std::string fresh(std::string_view array, std::string_view type);

    /// `role` is "gate" for a user event, and otherwise the name of its type.
    void bind_handle(std::uint64_t value, std::string_view role, const std::string& name);
    /// Counts the references to the handles that are bound.
    Ledger& ledger() { return ledger_; }
    [[nodiscard]] std::optional<std::string> known_handle(std::uint64_t value);
    std::string handle(std::uint64_t value);
    /// The name that this handle had before the driver handed it out again.
    [[nodiscard]] std::string earlier_name(std::uint64_t value) const { return handles_.at(value).earlier_name; }
    /// The names of those in this role that the program still holds.
    [[nodiscard]] Strings held(std::string_view role) const;

    void bind_memory(std::uint64_t start, std::uint64_t size, const std::string& name);
    [[nodiscard]] std::optional<std::string> known_memory(std::uint64_t address) const;

    /// An expression for a pointer to these bytes. Nothing if they are too many to spell out.
    std::optional<std::string> bytes(std::span<const std::uint8_t> data, std::size_t most_spelled);
    std::string constant(std::span<const std::uint8_t> data);
    std::string text(std::string_view source);

    struct Answer {
        int slot;
        std::size_t width; ///< Of its number; 0 if it is no number.
        bool is_time;
        std::vector<std::uint8_t> bytes;
    };

    void add_answer(Answer answer);
    /// An expression for the answer of these slots that is this number.
    std::optional<std::string> answer_among(std::span<const int> slots, std::uint64_t number);
    /// A number, or the handle or the earlier timestamp that it is.
    std::string bound(std::uint64_t number, std::span<const int> except, bool is_narrow);

    /// Moves what the next line needs into it.
    void complete(SourceLine& line);

private:
    struct Handle {
        std::string name;
        std::string earlier_name;
        std::string_view role;
    };

    struct Region {
        std::uint64_t size;
        std::string name;
    };

    std::string declared(const std::string& type, const std::string& stem, const std::string& initialiser);
    std::string value_of(const Answer& answer);

    std::map<std::uint64_t, Handle> handles_;
    std::map<std::uint64_t, Region> regions_;
    std::map<int, Answer> answers_;
    std::map<std::string, int> counts_;
    std::map<std::string, std::string> constants_;
    SourceLine needs_;
    Ledger ledger_{Ledger::least_bytes};
};

/// Such as "cl_mem".
std::string c_type_of(ObjectType object);

} // namespace cldoctor
