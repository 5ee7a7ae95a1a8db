#include "front/launches/answer.hpp"

#include <fmt/core.h>

#include "opencl/entry_table.hpp"
#include "opencl/errors.hpp"

namespace cldoctor {
namespace {

std::string call_in(const Answer& answer) {
    return answer.incident ? answer.incident->call.value_or("") : answer.outcome.failed_call;
}

} // namespace

Implementation::Implementation(const Driver& its_driver, const Device& its_device)
    : driver(&its_driver), device(&its_device), family(driver_family(its_driver.platform_of(its_device))),
      claims(compiler::claims_of(its_device)) {}

std::string Implementation::title() const { return fmt::format("{} ({})", device->id, device->driver_version); }

bool Answer::failed_to_build() const {
    const auto entry = entry_named(call_in(*this));
    return symptom && entry &&
           (info_of(*entry).action == Action::build || info_of(*entry).makes == ObjectType::program);
}

bool Answer::faulted() const {
    if (symptom == Symptom::refusal) {
        return includes({"clFinish", "clWaitForEvents", "clEnqueueReadBuffer", "clEnqueueReadImage"}, call_in(*this));
    }
    return symptom ? !failed_to_build() : !outcome.guard_hits.empty();
}

std::string Answer::failure_phrase() const {
    const std::string call = call_in(*this).empty() ? "" : " in " + call_in(*this);
    if (symptom == Symptom::refusal) {
        return fmt::format("returned {}{}", error_name(outcome.status), call);
    }
    if (symptom == Symptom::hang) {
        return "did not finish" + call;
    }
    if (symptom) {
        return fmt::format("crashed{}{}", incident && incident->signal ? " (" + *incident->signal + ")" : "", call);
    }
    return fmt::format("wrote outside argument {}, at byte {}", outcome.guard_hits.at(0).argument,
                       outcome.guard_hits.at(0).offset);
}

} // namespace cldoctor
