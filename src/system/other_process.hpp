#pragma once

// Seeing the machine as another process does. The process is only read, through /proc: it is never stopped or
// signalled.

#include <functional>

#include "model/installation.hpp"
#include "model/private_text.hpp"

namespace cldoctor::system {

/// There is no such process, or this user may not look into it.
class ProcessUnavailable : public std::runtime_error {
    using std::runtime_error::runtime_error;
};

class OtherProcess {
public:
    /// Throws ProcessUnavailable.
    explicit OtherProcess(int id);
    ~OtherProcess();
    OtherProcess(const OtherProcess&) = delete;
    OtherProcess& operator=(const OtherProcess&) = delete;

    ExaminedProcess description; ///< Without its variables, which are for the caller to compare.
    Variables environment;       ///< As it was when the process started.
    std::string loader;          ///< The OpenCL loader that it has loaded, if any.
    int bits = 0;
    std::optional<Strings> allowed_devices; ///< Where its service has a device policy.
    std::vector<PrivateText> private_texts;
    /// What confines the process and could not confine a child. If there is any, no code of its choosing may run.
    Strings escapes;

    /// Runs `work` in a child that has these variables and the process's limits and, as far as the caller may give
    /// them, its user and groups. Unless there are `escapes`, the child also has its namespaces, device policy,
    /// capabilities and working folder.
    /// Returns what `work` does. Throws ProcessUnavailable if the child cannot be given those, and std::runtime_error
    /// if `work` throws.
    std::string run_as_it(const Variables& variables, const std::function<std::string()>& work) const;

private:
    struct Details;
    std::unique_ptr<Details> details_;
};

} // namespace cldoctor::system
