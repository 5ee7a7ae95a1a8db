#pragma once

#include <future>

#include "front/harness/harness.hpp"
#include "front/kernel_model/twin/twin.hpp"
#include "system/guarded_folder.hpp"

namespace cldoctor {

struct RewrittenProgram {
    Launch given;
    std::optional<kernel_model::twin::Twin> twin;
    std::string advice; ///< If there is no twin.
};

/// Answers the layer's requests for twins while the program runs, each on a thread of its own.
class TwinService {
public:
    TwinService(const Harness& harness, const trace::SanitizeRequest& request);

    [[nodiscard]] std::string folder() const { return folder_.path().string(); }
    /// `requests` is how many have been numbered.
    void serve(std::uint32_t requests);
    /// By the number of the request.
    std::map<std::uint32_t, RewrittenProgram> finish();

private:
    RewrittenProgram answer(const std::string& file);

    const Harness& harness_;
    trace::Checks checks_;
    system::GuardedFolder folder_;
    system::Places cores_;
    std::atomic<int> open_{0};
    std::uint32_t numbered_ = 0;
    std::vector<std::uint32_t> awaited_;
    std::map<std::uint32_t, std::future<RewrittenProgram>> answers_;
};

} // namespace cldoctor
