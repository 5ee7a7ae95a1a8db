#pragma once

#include <functional>

#include "layer/kernel_tallies.hpp"
#include "layer/snapshot.hpp"
#include "layer/waits.hpp"
#include "protocol/captured.hpp"

namespace cldoctor::trace {

/// `verify`. Saves the launches that are asked for, and builds that fail. The launch itself is the program's own: its
/// arguments are only read, before it and after it.
class Capture {
public:
    Capture(Recorder& recorder, Objects& objects, Waits& waits, Launches& launches, Directory& directory,
            std::string folder);

    /// `pass_on` makes the call.
    void around(TracedCall& call, const std::function<void()>& pass_on);

private:
    void build(TracedCall& call, const SharedRecipe& recipe, const std::function<void()>& pass_on);
    void launch(TracedCall& call, const std::function<void()>& pass_on);
    void check_replayable(const TracedCall& call, const KernelState& kernel, const KernelOrigin& recipe);
    void reserve_room(std::uint64_t bytes);
    std::string save(TracedCall& call, cl_device_id device, Captured captured, const Launch& launch);
    void save_outcome(TracedCall& call, const Snapshot& snapshot, const Launch& launch, const std::string& file,
                      std::uint64_t started);

    Recorder& recorder_;
    Objects& objects_;
    Waits& waits_;
    Launches& launches_;
    Directory& directory_;
    std::string folder_;
    CaptureRequest request_;
    Programs programs_{recorder_};
    KernelTallies tallies_{recorder_.record};
    UnwrittenMemory unwritten_{recorder_};

    std::mutex mutex_;
    std::set<std::uint64_t> failed_builds_;
};

} // namespace cldoctor::trace
