#pragma once

// What twins found under `sanitize`, placed in the user's source.

#include "front/kernel_model/places.hpp"
#include "front/kernel_model/twin/twin.hpp"
#include "protocol/trace_record.hpp"

namespace cldoctor::trace {

using WorkItem = std::array<std::uint64_t, 3>;

struct PlacedSite {
    kernel_model::twin::Site site;
    kernel_model::GivenPlace place;
    std::optional<std::string> file; ///< If the text was found in one.
};

/// One kind of fault at one place of one kernel.
struct DeviceFault {
    TwinFaultKind kind = TwinFaultKind::outside;
    std::string kernel;
    std::vector<kernel_model::Parameter> parameters;
    bool may_order_otherwise = false;
    PlacedSite at;
    /// The other side of a race, the branch before a barrier, or where a value was stored.
    std::optional<PlacedSite> other;
    std::optional<kernel_model::twin::Variable> object;
    std::optional<std::size_t> argument; ///< If the object is one.
    TwinRecord record{};
    std::uint64_t count = 0;

    TwinLaunch launch{};
    std::uint64_t launches = 0; ///< Of the kernel in all.
    WorkItem item{};
    std::optional<WorkItem> other_item;
    WorkItem group_size{};
    std::uint32_t process = 0;

    [[nodiscard]] bool is_race() const {
        return kind >= TwinFaultKind::race_across_groups && kind <= TwinFaultKind::read_beside_atomic;
    }
};

struct SourceWarning {
    std::string kernel;
    PlacedSite at;
    kernel_model::twin::Warning warning;
};

struct DeviceFaults {
    std::vector<DeviceFault> faults;
    std::vector<SourceWarning> warnings;
    std::string advice; ///< For kernels that Clang could not read.
};

} // namespace cldoctor::trace
