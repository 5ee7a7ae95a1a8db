#pragma once

// The ledger's histories, as part of a report.

#include "cldoctor/ledger.hpp"
#include "text/named_enum.hpp"

namespace cldoctor {

NAME_ENUMERATORS(LedgerChange, created, retained, released, status, used)
NAME_ENUMERATORS(Misuse, none, leak, never_set, over_release, use_after_release)

} // namespace cldoctor
