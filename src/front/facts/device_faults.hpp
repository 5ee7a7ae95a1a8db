#pragma once

// What twins found under `sanitize` and `verify`, placed in the user's source.

#include <functional>

#include "front/kernel_model/places.hpp"
#include "front/kernel_model/twin/twin.hpp"
#include "model/report.hpp"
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
    std::uint32_t process = 0; ///< 0 if it was found in a bundle.

    /// With the reason, where it is lower than its rule's.
    [[nodiscard]] std::pair<Severity, const char*> severity() const;
    [[nodiscard]] bool is_error() const { return severity().first == Severity::error; }

    [[nodiscard]] bool is_race() const {
        return kind >= TwinFaultKind::race_across_groups && kind <= TwinFaultKind::read_beside_atomic;
    }
};

/// The file that holds this source, if one is known.
using FileFinder = std::function<std::optional<std::string>(const std::string&)>;

struct RewrittenProgram {
    Launch given;
    std::optional<kernel_model::twin::Twin> twin;
    std::string advice; ///< If there is no twin.

    [[nodiscard]] PlacedSite placed(std::uint32_t number, const FileFinder& file_of) const;
    /// Those of one kernel. The checks that did not cover all of it are added to `in_part`.
    std::vector<DeviceFault> faults_in(const std::string& name, std::span<const TwinFault> records, Checks wanted,
                                       const FileFinder& file_of, Checks& in_part) const;
};

struct SourceWarning {
    std::string kernel;
    PlacedSite at;
    kernel_model::twin::Warning warning;
};

struct DeviceFaults {
    std::vector<DeviceFault> faults;
    std::vector<SourceWarning> warnings;
    std::map<std::uint64_t, Checks> in_part; ///< By the identity of each kernel that has a twin.
    std::string advice;                      ///< For kernels that Clang could not read.
};

} // namespace cldoctor::trace
