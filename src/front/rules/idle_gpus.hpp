#pragma once

#include "front/remedies/gpu_packages.hpp"

namespace cldoctor {

/// A GPU for which no driver lists a device.
struct IdleGpu {
    const Gpu& gpu;
    GpuSupport support;
    const Driver* driver; ///< The vendor's driver, if it is registered.
    const Driver* mesa;   ///< Likewise, if it could serve this GPU.

    [[nodiscard]] std::string name() const;
    /// Whether the vendor's driver that is registered is one that cannot serve it.
    bool is_unsupported = false;
};

std::vector<IdleGpu> idle_gpus(const Facts& facts);

} // namespace cldoctor
