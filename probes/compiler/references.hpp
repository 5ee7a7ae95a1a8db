#pragma once

// The tables of built-in functions, for judging the calls that a user's kernel makes.

#include "uses.hpp"

namespace cldoctor::compiler {

class References {
public:
    explicit References(const DeviceClaims& claims);

    /// Nothing if the host cannot judge this function, or if its accuracy is open. `exact_division` is whether the
    /// build options ask for correctly rounded division and square roots.
    [[nodiscard]] std::optional<Use> use_for(const Signature& signature, bool exact_division) const;

    /// The scalar uses of the functions that have these names.
    [[nodiscard]] Uses uses_named(const Strings& names) const;

    /// What each element of a call's result may be. Nothing for arguments that the reference does not cover.
    [[nodiscard]] std::optional<std::vector<Allowed>> allowed_for(const Use& use,
                                                                  const std::vector<Values>& arguments) const;

private:
    DeviceClaims claims_;
    std::multimap<std::string, Use> uses_;
};

/// The same result with each wrong element made right. Zeros of either sign count as one.
Values corrected(Values result, const std::vector<Allowed>& allowed);

} // namespace cldoctor::compiler
