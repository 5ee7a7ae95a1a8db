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

std::vector<PrivateText> private_texts();

extern const bool shell_has_single_quotes;

/// Whether this process may read and write a device node, and what its group has to do with that.
/// The node is not opened, since opening one can wake or hang a GPU.
DeviceNode inspect_node(const std::string& path);

} // namespace cldoctor::system
