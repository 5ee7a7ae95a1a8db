#pragma once

// The keys of a launch in JSON and CBOR. Bundles store them, so none may be renamed.

#include "protocol/launch.hpp"
#include "json/conversion.hpp"

namespace cldoctor {

template <> inline constexpr bool conversion::may_gain_enumerators<ArgumentKind> = false;
template <> inline constexpr bool conversion::may_gain_enumerators<KernelAccess> = false;
template <> inline constexpr bool conversion::may_gain_enumerators<ProgramForm> = false;

BOOST_DESCRIBE_STRUCT(ImageShape, (), (channel_order, channel_type, width, height, depth, layers, type))
BOOST_DESCRIBE_STRUCT(SamplerSettings, (), (normalized, addressing, filter))
BOOST_DESCRIBE_STRUCT(ByteRange, (), (start, size))
BOOST_DESCRIBE_STRUCT(LaunchArgument, (),
                      (kind, bytes, read_back, local_size, image, sampler, access, shares, part, unwritten))
BOOST_DESCRIBE_STRUCT(CompilationUnit, (), (source, options))
BOOST_DESCRIBE_STRUCT(Launch, (),
                      (source, options, headers, kernel, global_size, local_size, offset, arguments, form, link_options,
                       other_units))
BOOST_DESCRIBE_STRUCT(KernelParameter, (), (name, type))
BOOST_DESCRIBE_STRUCT(GuardHit, (), (argument, offset))
BOOST_DESCRIBE_STRUCT(LaunchOutcome, (),
                      (failed_call, status, log, obstacle, outputs, seconds, kernel_seconds, parameters, guard_hits,
                       read_seconds, private_bytes, spilled_bytes))

} // namespace cldoctor
