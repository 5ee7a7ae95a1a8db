#pragma once

#include "model/installation.hpp"
#include "model/private_text.hpp"

namespace cldoctor::system {

struct Kernel {
    std::string release;
    std::string architecture;
};

Kernel running_kernel();

bool is_privileged();

/// What all threads of a process have used so far, or 0 if it is gone.
double processor_seconds(std::uint32_t process);

std::vector<PrivateText> private_texts();

extern const bool shell_has_single_quotes;

/// Whether this process may read and write a device node, and what its group has to do with that.
/// The node is not opened, since opening one can wake or hang a GPU.
DeviceNode inspect_node(const std::string& path);

} // namespace cldoctor::system
