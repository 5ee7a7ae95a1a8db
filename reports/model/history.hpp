#pragma once

// The ledger's histories, as part of a report.

#include <boost/describe.hpp>

#include "cldoctor/ledger.hpp"

namespace cldoctor {

BOOST_DESCRIBE_ENUM(LedgerChange, created, retained, released, status, used)
BOOST_DESCRIBE_ENUM(Misuse, none, leak, never_set, over_release, use_after_release)
BOOST_DESCRIBE_STRUCT(LedgerEntry, (), (change, milliseconds, thread, count, driver_count, status, reason))
BOOST_DESCRIBE_STRUCT(History, (),
                      (id, kind, subject, within, waits_on, waits_omitted, entries, entries_omitted, count, finished,
                       misuse))

} // namespace cldoctor
