#include "front/commands/sanitize/twin_service.hpp"

#include <thread>

#include <fmt/core.h>

#include "front/judging/models.hpp"
#include "protocol/captured.hpp"
#include "protocol/packing.hpp"

namespace cldoctor {
namespace {

/// The program may have overwritten the count.
constexpr std::uint32_t most_requests = 100'000;

} // namespace

TwinService::TwinService(const Harness& harness, const trace::SanitizeRequest& request)
    : harness_(harness), wanted_(request), cores_(static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U))) {
    if (folder_.path().empty() || !write_packed(folder_.path() / trace::sanitize_request_file, request)) {
        throw std::runtime_error("there is no writable temporary folder with free space; set TMPDIR to one");
    }
}

void TwinService::serve(std::uint32_t requests) {
    while (numbered_ < std::min(requests, most_requests)) {
        awaited_.push_back(++numbered_);
    }
    std::erase_if(awaited_, [&](std::uint32_t number) {
        const std::string file = trace::captured_file(folder(), number);
        if (system::path_exists(file)) {
            answers_[number] = std::async(std::launch::async, &TwinService::answer, this, file);
        }
        return answers_.contains(number);
    });
}

trace::RewrittenProgram TwinService::answer(const std::string& file) {
    harness_.report_progress(fmt::format("rewriting {}", counted(static_cast<std::size_t>(++open_), "program")));
    const trace::TwinRequest request = read_packed<trace::TwinRequest>(file).value_or(trace::TwinRequest());
    trace::RewrittenProgram rewritten{request.program};
    trace::TwinProgram answer;
    try {
        const std::lock_guard core(cores_);
        rewritten.twin = kernel_model::twin::make_twin(request, wanted_);
        answer = std::exchange(rewritten.twin->program, {});
    } catch (const kernel_model::NoModel& none) {
        answer.obstacle = none.what();
        rewritten.advice = verify::advice_for(none);
    } catch (const std::exception& error) {
        // The program is waiting, and must go on whatever went wrong here.
        answer.obstacle = fmt::format("cldoctor failed to rewrite it ({})", error.what());
    }
    write_packed(file + trace::twin_suffix, answer);
    if (--open_ == 0) {
        harness_.report_progress("");
    }
    std::error_code gone;
    std::filesystem::remove(Path(file), gone);
    return rewritten;
}

std::map<std::uint32_t, trace::RewrittenProgram> TwinService::finish() {
    std::map<std::uint32_t, trace::RewrittenProgram> programs;
    for (auto& [number, answer] : std::exchange(answers_, {})) {
        programs[number] = answer.get();
    }
    return programs;
}

} // namespace cldoctor
