#pragma once

#include "front/facts/traced.hpp"

namespace cldoctor::trace {

std::string text_in(const Record& record, TextId text);

/// The name of a call, or nothing for a number that is none.
std::string call_named(std::uint32_t entry);

/// `exit` is given where it is known. `now` is the time of the steady clock at which the process was last seen.
Process read_process(const Record& record, const std::optional<system::Exit>& exit, std::uint64_t now);

/// The calls and device timings of all processes, as a Chrome trace.
std::string chrome_trace(const std::vector<const Record*>& records);

} // namespace cldoctor::trace
