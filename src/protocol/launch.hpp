#pragma once

// One run of one kernel, as plain data.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>

#include "text/named_enum.hpp"

namespace cldoctor {

NAMED_ENUM(ArgumentKind, buffer, value, local, image, sampler)
NAMED_ENUM(KernelAccess, read_write, read_only, write_only)
NAMED_ENUM(ProgramForm, source, il, binary)

/// Sides that its type lacks are 0.
struct ImageShape {
    std::uint32_t channel_order = 0;
    std::uint32_t channel_type = 0;
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t depth = 0;
    std::size_t layers = 0;
    std::uint32_t type = 0; ///< Needed only for types other than 2D and 3D.

    /// All of it, for a transfer.
    [[nodiscard]] std::array<std::size_t, 3> region() const {
        const std::size_t rows = height != 0 ? height : layers;
        const std::size_t slices = height != 0 ? depth + layers : 0;
        return {width, std::max<std::size_t>(rows, 1), std::max<std::size_t>(slices, 1)};
    }
};

struct SamplerSettings {
    bool normalized = false;
    std::uint32_t addressing = 0;
    std::uint32_t filter = 0;
};

struct ByteRange {
    std::size_t start = 0;
    std::size_t size = 0;
};

struct LaunchArgument {
    ArgumentKind kind = ArgumentKind::buffer;
    std::string bytes; ///< The value, or the contents before the launch.
    bool read_back = false;
    std::size_t local_size = 0; ///< Of local memory; or of a buffer of zeros, which has no bytes and is in no bundle.
    ImageShape image;
    SamplerSettings sampler;
    KernelAccess access = KernelAccess::read_write;
    std::optional<std::size_t> shares; ///< The earlier argument whose memory this is too. Only that one has bytes.
    std::optional<ByteRange> part;     ///< For a sub-buffer, the part of the memory that the kernel gets.
    std::vector<ByteRange> unwritten;  ///< What nothing has written. A worker leaves it so.

    [[nodiscard]] std::size_t size() const { return std::max(bytes.size(), local_size); }
};

/// In build options, this stands for the folder that holds a launch's headers.
constexpr const char* header_folder = "<headers>";

/// A source that is compiled by itself.
struct CompilationUnit {
    std::string source;
    std::string options;
};

/// If a source has this kernel, it is run first. It gives the program's variables the values that they had.
constexpr const char* setting_kernel = "cldoctor_set_variables";

struct Launch {
    std::string source; ///< Or the IL, or the binary.
    std::string options;
    std::map<std::string, std::string> headers; ///< By file name.
    std::string kernel = "work";                ///< If it is empty, the program is only built.
    std::vector<std::size_t> global_size;
    std::vector<std::size_t> local_size; ///< Empty if the driver chooses.
    std::vector<std::size_t> offset;
    std::vector<LaunchArgument> arguments;
    ProgramForm form = ProgramForm::source;
    std::optional<std::string> link_options; ///< If it has these, it is compiled and linked in two steps.
    std::vector<CompilationUnit> other_units;

    [[nodiscard]] bool sets_variables() const {
        return form == ProgramForm::source && source.find(setting_kernel) != std::string::npos;
    }

    [[nodiscard]] std::size_t memory_size() const {
        std::size_t bytes = 0;
        std::ranges::for_each(arguments, [&](const LaunchArgument& argument) { bytes += argument.bytes.size(); });
        return bytes;
    }

    /// Whether these have the sizes of the arguments that are read back.
    [[nodiscard]] bool has_outputs(const Strings& outputs) const {
        std::vector<std::size_t> sizes;
        for (const LaunchArgument& argument : arguments) {
            if (argument.read_back) {
                sizes.push_back(argument.bytes.size());
            }
        }
        return std::ranges::equal(outputs, sizes, {}, &std::string::size);
    }

    /// Calls `visit(source, options)` for each compilation unit.
    template <class Self, class Visit> static void for_each_unit(Self& launch, Visit visit) {
        visit(launch.source, launch.options);
        for (auto& unit : launch.other_units) {
            visit(unit.source, unit.options);
        }
    }
};

/// A kernel's parameter, as its source declares it.
struct KernelParameter {
    std::string name;
    std::string type;
};

/// A write that landed in a guard zone.
struct GuardHit {
    std::size_t argument = 0;
    std::int64_t offset = 0; ///< From the start of the buffer.
};

struct LaunchOutcome {
    std::string failed_call; ///< Empty if the kernel ran.
    std::int32_t status = 0;
    std::string log;
    std::string obstacle; ///< Why the launch could not be tried.
    Strings outputs;      ///< One for each argument that is read back.
    double seconds = 0;
    double kernel_seconds = 0;
    std::vector<KernelParameter> parameters; ///< If the driver tells them.
    std::vector<GuardHit> guard_hits;
    // Of a timed launch.
    double read_seconds = 0; ///< For its first argument, if that is a buffer of zeros.
    std::uint64_t private_bytes = 0;
    std::uint64_t spilled_bytes = 0;
};

/// Goes after the name of a launch's file, to give the name of its outcome's.
constexpr const char* outcome_suffix = ".outcome";

} // namespace cldoctor
