#pragma once

#include "front/harness/harness.hpp"

namespace cldoctor {

/// The loader that a program of this word size gets, or `chosen` in its place. Where there is none,
/// the path is empty and the load error says so.
Loader find_loader_in_use(Harness& harness, int bits, const std::optional<std::string>& chosen);

/// The loaders that other programs here might get.
std::vector<Loader> find_other_loaders(Harness& harness, const Loader& in_use);

/// Tells a loader's family, variables and folder from the text in its file. A loader cannot read a
/// variable whose name it does not hold, so this stays true for versions not yet written.
void read_loader_habits(std::string_view image, Loader& loader);

} // namespace cldoctor
