#pragma once

#include <future>

#include "../../../probes/compiler/references.hpp"
#include "front/kernel_model/clang.hpp"
#include "front/kernel_model/model.hpp"
#include "front/launches/runner.hpp"

namespace cldoctor::verify {

/// Reads each program once for each device. Any thread may call it.
class Models {
public:
    explicit Models(Runner& runner) : runner_(runner) {}

    // These throw kernel_model::NoModel.

    DeviceMacros macros_for(const Launch& launch, const Implementation& own);
    /// The program as this device preprocesses it, with no functions read.
    kernel_model::Program preprocessed(const Launch& launch, const Implementation& own);
    kernel_model::Model model_of(const Launch& launch, const Implementation& own);

    const compiler::References& references(const Implementation& implementation);

private:
    using SharedProgram = std::shared_future<std::shared_ptr<const kernel_model::Program>>;

    Runner& runner_;
    std::mutex mutex_;
    std::map<std::pair<const Device*, Strings>, SharedProgram> programs_;
    std::map<const Device*, compiler::References> references_;
};

/// What to do about a kernel that has no model.
std::string advice_for(const kernel_model::NoModel& obstacle);

} // namespace cldoctor::verify
