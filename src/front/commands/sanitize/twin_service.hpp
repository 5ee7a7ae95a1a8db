#pragma once

#include <future>

#include "front/facts/device_faults.hpp"
#include "front/harness/harness.hpp"
#include "system/guarded_folder.hpp"

namespace cldoctor {

/// Answers the layer's requests for twins while the program runs, each on a thread of its own.
class TwinService {
public:
    TwinService(const Harness& harness, const trace::SanitizeRequest& request);

    [[nodiscard]] std::string folder() const { return folder_.path().string(); }
    /// `requests` is how many have been numbered.
    void serve(std::uint32_t requests);
    /// By the number of the request.
    std::map<std::uint32_t, trace::RewrittenProgram> finish();

private:
    trace::RewrittenProgram answer(const std::string& file);

    const Harness& harness_;
    trace::SanitizeRequest wanted_;
    system::GuardedFolder folder_;
    system::Places cores_;
    std::atomic<int> open_{0};
    std::uint32_t numbered_ = 0;
    std::vector<std::uint32_t> awaited_;
    std::map<std::uint32_t, std::future<trace::RewrittenProgram>> answers_;
};

} // namespace cldoctor
