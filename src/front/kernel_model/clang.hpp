#pragma once

// Running the `clang` program. Linking LLVM instead would clash with the copies that drivers load.

#include <optional>
#include <stdexcept>

#include "system/guarded_folder.hpp"

namespace cldoctor::kernel_model {

/// Why there is no model of a kernel. It is never a verdict on the kernel.
class NoModel : public std::runtime_error {
public:
    enum class Cause { no_clang, no_source, only_il, refused, other };

    NoModel(Cause its_cause, const std::string& reason) : std::runtime_error(reason), cause(its_cause) {}

    Cause cause;
};

/// The program that CLDOCTOR_CLANG names, or else `clang`, or else the newest `clang-N`. Throws NoModel.
Path require_clang();

/// A temporary folder for Clang's input. Its functions throw NoModel.
class ClangFolder {
public:
    void write(const std::string& name, const std::string& text) const;
    /// Returns what Clang printed.
    [[nodiscard]] std::string run_clang(Strings arguments) const;

private:
    system::GuardedFolder folder_;
};

} // namespace cldoctor::kernel_model
