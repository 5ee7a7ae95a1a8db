#pragma once

#include <algorithm>

#include "text/named_enum.hpp"

namespace cldoctor {

/// `added` is for what the earlier report lacks, and is no worse for it.
NAMED_ENUM(Effect, worse, better, added, changed)
NAMED_ENUM(Aspect, machine, loader, driver, device, finding, result, property, program)

struct Difference {
    Effect effect = Effect::changed;
    Aspect aspect = Aspect::machine;
    std::string device; ///< Or driver, as the later report calls it.
    int bits = 0;
    std::string subject; ///< Such as a probe, a finding or a property.
    std::string before;  ///< Empty for absent.
    std::string after;
};

struct Baseline {
    std::string file;
    std::vector<Difference> differences;
    Strings not_repeated; ///< What its run examined and this one did not.

    [[nodiscard]] std::size_t count(Effect effect) const {
        return static_cast<std::size_t>(std::ranges::count(differences, effect, &Difference::effect));
    }
};

/// Reports that are alike.
struct Group {
    Strings files;
    std::string description;
    std::vector<Difference> differences; ///< From the first group.
};

/// Of two reports, each is a group. Of more, the largest group comes first.
struct Comparison {
    int schema = 1;
    std::string command = "compare";
    std::string verdict;
    std::vector<Group> groups;
};

} // namespace cldoctor
