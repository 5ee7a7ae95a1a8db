#pragma once

// Replaying a launch as its twin, which checks every work-item on a real device.

#include "front/facts/device_faults.hpp"
#include "front/judging/models.hpp"

namespace cldoctor::verify {

struct TwinInspection {
    Answer answer; ///< With the kernel's own outputs only.
    std::vector<trace::DeviceFault> faults;
    trace::Checks in_part = 0;

    [[nodiscard]] bool found_undefined() const { return std::ranges::any_of(faults, &trace::DeviceFault::is_error); }
    /// The launch cannot fault a GPU.
    [[nodiscard]] bool is_harmless() const;
    /// Nothing that twins check can account for a wrong result. Arithmetic is ruled out by other experiments.
    [[nodiscard]] bool clears() const;
};

/// Checks the code that `own` compiles, on the device `on`. Nothing if there is no twin, or it did not run.
std::optional<TwinInspection> inspect_twin(Runner& runner, Models& models, const Launch& launch,
                                           const Implementation& own, const Implementation& on,
                                           double seconds = longest_witness_call,
                                           const trace::SanitizeRequest& wanted = {},
                                           const trace::FileFinder& file_of = nullptr);

} // namespace cldoctor::verify
