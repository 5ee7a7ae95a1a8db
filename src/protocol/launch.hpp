#pragma once

// One run of one kernel, as plain data.

#include <cstdint>
#include <map>
#include <optional>

#include "text/named_enum.hpp"

namespace cldoctor {

NAMED_ENUM(ArgumentKind, buffer, value, local, image, sampler)

/// Of a 2D image, or with a depth of a 3D one.
struct ImageShape {
    std::uint32_t channel_order = 0;
    std::uint32_t channel_type = 0;
    std::size_t width = 0;
    std::size_t height = 0;
    std::size_t depth = 0;
};

struct SamplerSettings {
    bool normalized = false;
    std::uint32_t addressing = 0;
    std::uint32_t filter = 0;
};

struct LaunchArgument {
    ArgumentKind kind = ArgumentKind::buffer;
    std::string bytes;      ///< The value, or the contents before the launch.
    bool read_back = false; ///< Of a buffer.
    std::size_t local_size = 0;
    ImageShape image;
    SamplerSettings sampler;
};

/// In build options, this stands for the folder that holds a launch's headers.
constexpr const char* header_folder = "<headers>";

struct Launch {
    std::string source;
    std::string options;
    std::map<std::string, std::string> headers; ///< By file name.
    std::string kernel = "work";
    std::vector<std::size_t> global_size;
    std::vector<std::size_t> local_size; ///< Empty if the driver chooses.
    std::vector<std::size_t> offset;
    std::vector<LaunchArgument> arguments;
};

struct LaunchOutcome {
    std::string failed_call; ///< Empty if the kernel ran.
    std::int32_t status = 0;
    std::string log;
    std::string obstacle; ///< Why the launch could not be tried.
    Strings outputs;      ///< One for each argument that is read back.
    double seconds = 0;
};

} // namespace cldoctor
