#pragma once

#include "layer/objects.hpp"

namespace cldoctor::trace {

/// Follows the lives of SVM and USM allocations. A freed one is kept from its driver for a while, since only then can a
/// pointer into it be told from one into whatever gets its address next.
class Allocations {
public:
    Allocations(Recorder& recorder, Objects& objects) : recorder_(recorder), objects_(objects) {}

    /// `is_idle` says whether the program knows that all of its commands have finished.
    void before(TracedCall& call, const std::function<bool()>& is_idle);
    void after(TracedCall& call);

private:
    void check_pointer(TracedCall& call, const void* pointer, std::size_t size);
    /// Returns the allocation if the call may free it.
    std::optional<Allocation> check_free(TracedCall& call, const void* pointer);
    void free(TracedCall& call, const void* pointer, bool holds_back);
    void take_in(TracedCall& call);
    /// Needs the lock.
    void forget(std::map<std::uint64_t, Allocation>::iterator allocation);
    /// A driver may free them with their context, and anything may then get their addresses.
    void forget_those_of(cl_context context);
    void let_go_down_to(std::uint64_t bytes, std::size_t count);

    Recorder& recorder_;
    Objects& objects_;
    std::deque<Allocation> held_back_;
    std::atomic<std::uint64_t> bytes_held_back_{0};
    std::deque<std::pair<std::uint64_t, std::uint32_t>> freed_; ///< Their addresses and ids, the oldest first.
};

/// The pointers that a call frees. There are none if it leaves that to the program's callback.
std::span<void* const> pointers_freed_by(const Call& call);

} // namespace cldoctor::trace
