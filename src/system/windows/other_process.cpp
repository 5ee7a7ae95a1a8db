#include "system/other_process.hpp"

namespace cldoctor::system {

struct OtherProcess::Details {};

OtherProcess::OtherProcess(int /*id*/) {
    throw ProcessUnavailable(
        "Windows gives no way to take on another process's surroundings; run cldoctor as its user");
}

OtherProcess::~OtherProcess() = default;

std::string OtherProcess::run_as_it(const Variables& /*variables*/,
                                    const std::function<std::string()>& /*work*/) const {
    throw std::logic_error("no other process can be examined on Windows");
}

} // namespace cldoctor::system
