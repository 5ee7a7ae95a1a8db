#pragma once

#include "front/facts/facts.hpp"
#include "front/facts/profiled.hpp"
#include "front/judging/comparison.hpp"
#include "front/judging/models.hpp"
#include "protocol/captured.hpp"

namespace cldoctor {

/// Times a program's captured launches in workers, one at a time, as they were and with one thing changed.
class Trials {
public:
    Trials(Harness& harness, const Facts& facts, trace::FileFinder file_of);

    /// Returns what kept it from some or all trials, if anything.
    std::string run(const Launch& launch, const trace::Captured& origin, trace::KernelTrials& tried);
    std::vector<DeviceRates> rates_of_used_devices();

private:
    using SameTest = std::function<bool(const Answer&)>;

    /// The quickest of a few runs. Nothing if one fails.
    std::optional<Answer> timed(const Implementation& on, const Launch& launch);
    const DeviceRates& rates_of(const Implementation& device);
    double cost_of_doubles(const Implementation& device);
    void try_groups(const Implementation& own, const Launch& launch, const SameTest& is_same,
                    trace::KernelTrials& tried);
    void try_devices(const Implementation& own, const Launch& launch, const SameTest& is_same,
                     trace::KernelTrials& tried);
    void find_strides(const Implementation& own, const Launch& launch, trace::KernelTrials& tried);

    const Facts& facts_;
    trace::FileFinder file_of_;
    Runner runner_;
    verify::Models models_{runner_};
    std::deque<Implementation> devices_;
    std::map<const Device*, DeviceRates> rates_;
    std::map<const Device*, double> costs_of_doubles_;
};

} // namespace cldoctor
