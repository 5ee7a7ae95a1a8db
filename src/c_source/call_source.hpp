#pragma once

#include "c_source/symbols.hpp"

namespace cldoctor {

/// One OpenCL call as C, written while all that its arguments point to can still be read.
class CallSource {
public:
    /// `counter` is the expression for the data of a counting callback. Throws Inexpressible.
    CallSource(Symbols& symbols, const Call& call, int first_slot, std::string counter);

    [[nodiscard]] const std::string& text() const { return text_; }
    /// Where its answers go.
    [[nodiscard]] std::vector<int> slots() const;
    /// It only asks, so it can be left out if nothing uses its answers.
    [[nodiscard]] bool only_asks() const { return call_.info.action == Action::query && !uses_host_memory_; }

    /// Names what the call made, and notes its answers.
    void returned(void* result);

private:
    struct Output {
        int slot;
        ParameterIndex parameter;
    };

    std::string argument(ParameterIndex index);
    std::string pointer(ParameterIndex index);
    std::string context_properties(ParameterIndex index);
    std::string host_memory(ParameterIndex index);
    std::string output(ParameterIndex index);
    std::string sources(ParameterIndex index);
    std::string copy_of(ParameterIndex index);
    template <class T, class Spell>
    std::string array(const std::string& type, ParameterIndex index, std::size_t count, Spell spell);
    [[nodiscard]] Inexpressible cannot_write(ParameterIndex index) const;

    Symbols& symbols_;
    Call call_;
    int first_slot_;
    std::string counter_;
    std::vector<Output> outputs_;
    bool uses_host_memory_ = false;
    std::string made_name_;
    std::string pointer_name_;
    std::string text_;
};

} // namespace cldoctor
