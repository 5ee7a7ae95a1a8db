#pragma once

#include "model/private_text.hpp"
#include "model/report.hpp"
#include "redaction/secrets.hpp"

namespace cldoctor {

/// Takes these names and folders, and any UUID or serial number, out of all of a report's text. In suggested
/// commands, expressions that a shell turns back into them take their place.
void redact(Report& report, const std::vector<PrivateText>& secrets);
void redact(Comparison& comparison, const std::vector<PrivateText>& secrets);

/// Takes these passwords and keys, and any that the text itself labels, out of all that came from outside. Keys, ids,
/// numbers and cldoctor's own words stay.
void remove_secrets(Report& report, Secrets secrets = {});
void remove_secrets(Comparison& comparison);

} // namespace cldoctor
