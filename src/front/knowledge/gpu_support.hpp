#pragma once

// Which kernel module and which OpenCL driver each GPU needs.

#include "model/report.hpp"

namespace cldoctor {

/// Whether the vendor's own, current driver supports a GPU.
enum class VendorSupport {
    supported,
    unlisted, ///< It is not promised, and often works.
    legacy,   ///< Only an older branch of it has the GPU.
    never,
};

struct GpuSupport {
    std::string vendor_name;
    std::string generation; ///< Such as "Polaris"; empty if it is not known.
    VendorSupport support = VendorSupport::supported;
    Strings modules;     ///< Kernel drivers that the vendor's driver works with, the usual one first.
    std::string rusticl; ///< Its name in RUSTICL_ENABLE; empty if Mesa has no OpenCL for it.
    std::string branch;  ///< The last branch of NVIDIA's driver that supports it.
    unsigned vendor_id = 0;
};

/// Nothing for a display controller that no OpenCL driver knows.
std::optional<GpuSupport> support_of(const Gpu& gpu);

/// The value of RUSTICL_ENABLE that switches on every GPU here, and all that it does now.
std::string rusticl_drivers(const Machine& machine);

} // namespace cldoctor
