#pragma once

#include <cstdint>
#include <optional>

#include "system/process.hpp"

namespace cldoctor::trace {

enum class KernelFaultKind {
    data_race,
    missing_barrier,
    divergent_barrier,
    out_of_bounds,
    misaligned,
    read_only_write,
    write_only_read,
    uninitialised,
    other,
    overflow,
    non_finite,
    copied_padding,  ///< Harmless.
    oclgrind_failed, ///< Not the kernel's fault: Oclgrind met something that it cannot run.
};

/// One work-item at one place in a kernel.
struct KernelStep {
    std::string work_item; ///< "Global(5,0,0)", or "Group(1,0,0)" for a whole work-group.
    std::string group;
    std::string instruction;
    std::string file;
    int line = 0;
    int column = 0;
    std::string text; ///< Of the line.
};

/// The argument that a fault is in.
struct FaultedArgument {
    std::optional<std::size_t> index; ///< The first, if it may be one of several.
    std::string text;                 ///< "argument 1, `int* in`, 4 bytes past the end of its 256 bytes".
};

/// Where an access lies in or around an argument's memory. Its size is 0 if that is not known.
std::string offset_phrase(std::int64_t offset, std::size_t access_size, std::size_t memory_size);

/// One kind of undefined behaviour, at one line.
struct KernelFault {
    KernelFaultKind kind = KernelFaultKind::other;
    std::string what;
    bool is_write = false; ///< Of an access that is out of bounds, as is the size.
    std::size_t access_size = 0;
    std::string kernel;
    std::vector<KernelStep> steps; ///< Two for a race, and none if it is known only by its effect.
    std::string memory;            ///< "global", "local" and so on, where there is an address.
    std::uint64_t address = 0;
    Strings details;
    FaultedArgument argument;
    std::size_t count = 1; ///< Of Oclgrind's reports.

    [[nodiscard]] bool is_undefined() const { return kind < KernelFaultKind::copied_padding; }
};

/// Oclgrind numbers buffers from 1 as they are made, and keeps the number in the top bits of an address. Returns that
/// number, and the offset from the buffer's start.
std::pair<std::uint64_t, std::int64_t> buffer_at(std::uint64_t address, int bits);

/// Whether Oclgrind reached its limit on errors.
bool stopped_reporting(std::string_view log);

/// The variables that switch on all of Oclgrind's checks, and send what they find to a file.
system::VariableChanges oclgrind_checks(const std::string& log_file);

/// Leaves out what only follows from another fault, such as the unset value that a race lets a work-item read.
std::vector<KernelFault> parse_oclgrind_log(std::string_view log);

} // namespace cldoctor::trace
