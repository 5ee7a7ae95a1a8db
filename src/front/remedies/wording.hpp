#pragma once

#include "front/remedies/remedy.hpp"

namespace cldoctor {

/// The remedy in the words and commands of the place: a POSIX shell, Windows' cmd, or for the process that --pid named
/// its service, Flatpak or container.
Fix worded_for_the_place(const Facts& facts, const Remedy& remedy, bool verified);

} // namespace cldoctor
