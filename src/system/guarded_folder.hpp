#pragma once

#include "system/files.hpp"
#include "system/process.hpp"

namespace cldoctor::system {

/// A scratch folder of the front's own. Where there is a shell, it is removed even if the front is killed.
class GuardedFolder : public ScratchFolder {
public:
    GuardedFolder();

private:
    std::optional<Child> guard_; ///< Destroying it kills it.
};

} // namespace cldoctor::system
