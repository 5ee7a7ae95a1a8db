#pragma once

// Which kernel module and which OpenCL driver each GPU needs.

#include "front/remedies/remedy.hpp"

namespace cldoctor {

/// How the vendor's own, current driver stands to a GPU.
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
    Strings libraries;   ///< Parts of the file names of the vendor's drivers.
    std::string rusticl; ///< Its name in RUSTICL_ENABLE; empty if Mesa has no OpenCL for it.
    std::string branch;  ///< NVIDIA's last for it.
    unsigned vendor_id = 0;
};

/// Nothing for a display controller that no OpenCL driver knows.
std::optional<GpuSupport> support_of(const Gpu& gpu);

/// The value of RUSTICL_ENABLE that switches on every GPU here, and all that it does now.
std::string rusticl_drivers(const Facts& facts);

/// What to install for this GPU on this distribution.
Remedy driver_for(const Facts& facts, const Gpu& gpu, const GpuSupport& support);

} // namespace cldoctor
