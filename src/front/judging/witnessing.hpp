#pragma once

#include <future>

#include "front/judging/conclusion.hpp"
#include "protocol/captured.hpp"

namespace cldoctor::verify {

/// What a witness made of one kernel's samples.
struct WitnessedKernel {
    std::uint64_t compared = 0;
    std::set<std::uint64_t> wide_differences; ///< The launches that differ by more than rounding.
};

/// Replays the launches that the layer samples on one witness, while the program runs. A launch that differs more than
/// its kernel's earlier ones is left in the folder to be judged, and the others are removed.
class Witnessing {
public:
    /// The device that made a launch, or null.
    using Finder = std::function<const Implementation*(const trace::Captured&)>;

    Witnessing(const ReplayDevices& devices, std::string folder, double seconds, Finder own_of);
    ~Witnessing() { has_ended_ = true; }
    Witnessing(const Witnessing&) = delete;
    Witnessing& operator=(const Witnessing&) = delete;

    /// Tells the layer what has been taken off its hands, and how many samples there is time for.
    void answer(trace::Directory& directory);

    /// For when the program has ended. By the kernel's identity.
    std::map<std::uint64_t, WitnessedKernel> finish();

private:
    struct Sample {
        std::string file;
        trace::Captured about;
    };

    struct KnownKernel {
        std::optional<Sample> first;
        const Implementation* own = nullptr;
        std::optional<const Implementation*> witness; ///< Null if none can run it.
        std::optional<Comparison> comparison;
        int largest_difference = trace::no_difference;
        bool had_wide_difference = false;
    };

    void work();
    void look_for_samples();
    void choose_witness(KnownKernel& kernel, const Sample& sample);
    void replay(const Implementation& witness, std::vector<Sample> samples);
    /// Returns whether it is to be judged.
    bool differs_anew(Sample& sample, const Launch& launch, const Answer& answer);
    void release(const Sample& sample, bool is_kept);

    const ReplayDevices& devices_;
    std::string folder_;
    double seconds_;
    Finder own_of_;
    std::set<std::uint32_t> seen_;
    std::map<std::uint32_t, Sample> waiting_; ///< By their numbers in the folder.
    std::map<std::uint64_t, KnownKernel> kernels_;
    std::map<std::uint64_t, WitnessedKernel> witnessed_;
    std::atomic<std::uint32_t> thinning_{0};
    std::atomic<std::int32_t> released_{0};
    std::atomic<std::uint32_t> released_kibibytes_{0};
    std::atomic<std::uint32_t> freed_kibibytes_{0};
    std::atomic<bool> has_ended_{false};
    std::future<void> thread_;
};

} // namespace cldoctor::verify
