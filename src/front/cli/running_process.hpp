#pragma once

#include "front/cli/commands.hpp"
#include "model/private_text.hpp"

namespace cldoctor {

/// Does `examine` as the process of --pid would. Adds what is private of that process's user to `private_texts`. Throws
/// UsageError if the process cannot be read.
Report examine_as_process(int id, Scope scope, const std::function<Report(const Scope&)>& examine,
                          std::vector<PrivateText>& private_texts);

} // namespace cldoctor
