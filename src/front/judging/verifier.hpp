#pragma once

// The launches that there are to judge, and what became of them. The rules about kernels read `Results`.

#include <deque>

#include "front/facts/traced.hpp"
#include "front/judging/bundle.hpp"
#include "front/judging/witnessing.hpp"
#include "model/report.hpp"

namespace cldoctor::verify {

struct Settings {
    trace::CaptureRequest capture;
    double seconds =
        90; ///< For the witness while the program runs; and again for judging, where no launch is begun later.
    bool risky = false;
    bool makes_bundle = false;
    std::function<bool(const Device&)> is_selected;
};

/// A launch or a build, with its conclusion.
struct JudgedLaunch {
    trace::Captured origin; ///< Its process is 0 if it comes from a bundle.
    const Driver* driver = nullptr;
    const Device* device = nullptr;
    std::string options;
    bool ended_program = false; ///< The program did not live to see it finish.
    Conclusion conclusion;
};

struct Results {
    Verification summary;
    std::vector<JudgedLaunch> judged; ///< In the program's order. Those that simply agree are left out.
    std::string witness_advice;
    bool had_witness = false;
    std::string lack_of_space; ///< As Runner gives it.
    bool lost_faults = false;  ///< Launches were left out because too many kernels went wrong.
    bool lost_oclgrind_faults = false;
    Files files; ///< For the bundle.
};

/// Judges launches on all cores, within the time limit.
class Verifier {
public:
    /// The drivers must outlive the results.
    Verifier(Harness& harness, const Report& report, const std::vector<const Driver*>& drivers, Settings settings);

    /// Those that it has already are left out.
    void add_drivers(const std::vector<const Driver*>& drivers);
    [[nodiscard]] const ReplayDevices& devices() const { return devices_; }
    /// The device that made a launch, or null.
    const Implementation* implementation_of(const trace::Captured& origin, const trace::Process* process);

    /// Takes in what the layer left in this folder. The facts must last until all is judged.
    void add_captured(const std::string& folder, const trace::Facts& traced, const trace::DeviceFaults& found,
                      std::map<std::uint64_t, WitnessedKernel> witnessed);
    /// Takes in each launch for each selected device.
    void add_saved(const std::vector<SavedLaunch>& launches);

    Results judge_all();

private:
    struct Entry {
        trace::Captured origin;
        const Implementation* own = nullptr;
        std::size_t kernel = 0; ///< Its row in the summary.
        std::size_t turn = 0;   ///< Among that kernel's entries.
        std::function<std::optional<GivenLaunch>()> load;
        bool ended_program = false;
        bool twin_found_it_first = false; ///< So the faults that a replay finds are reported already.
        std::optional<JudgedLaunch> judged;
        Strings secret_macros; ///< Those of the options that the source needs.
    };

    void add_rows(const trace::Facts& traced, const trace::DeviceFaults& found);
    std::size_t row_for(std::uint64_t identity, const std::string& name);
    void add(Entry entry);
    /// These two need the lock.
    void leave_unjudged(Entry& entry, const std::string& reason);
    void weigh(std::size_t kernel, const Conclusion& conclusion);
    void judge_entry(Entry& entry, std::chrono::steady_clock::time_point deadline);

    // In bundling.cpp.
    /// Returns a sentence on what became of it.
    std::string keep_reproducer_if_it_fails(const Conclusion& conclusion, const Implementation& own,
                                            Files& files) const;
    void add_to_bundle(Entry& entry, double seconds_to_shrink);

    Harness& harness_;
    const Report& report_;
    std::vector<const Driver*> drivers_;
    Settings settings_;
    Runner runner_;
    Models models_{runner_};
    std::deque<Implementation> implementations_;
    ReplayDevices devices_;
    std::vector<Entry> entries_;
    std::map<std::uint64_t, std::size_t> rows_;
    std::map<std::size_t, std::pair<Severity, KernelOutcome>> worst_; ///< By row.
    std::map<std::uint64_t, WitnessedKernel> witnessed_;
    std::map<std::size_t, std::uint64_t> first_miscompiled_; ///< By row. Later differences need no verdict.
    std::mutex mutex_;
    std::size_t begun_ = 0;
    Results results_;
};

} // namespace cldoctor::verify
