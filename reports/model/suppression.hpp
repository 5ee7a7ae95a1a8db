#pragma once

#include "model/report.hpp"

namespace cldoctor {

/// One line of a file of suppressions. A glob that it lacks is "*".
struct SuppressionRule {
    std::string id;
    std::string kernel = "*";
    std::string file = "*";
    std::string function = "*";
    std::string origin; ///< Such as "line 3: data-race".
};

/// Throws std::invalid_argument, whose message begins with the line's number.
std::vector<SuppressionRule> parse_suppressions(std::string_view text, const Strings& known_ids);

/// Sets aside each finding of which the rules cover every fault. `matches` takes a text and a glob.
void suppress(Report& report, const std::vector<SuppressionRule>& rules,
              bool (*matches)(const std::string&, const std::string&));

/// The lines that suppress this finding. There are none for one that cannot be suppressed.
Strings lines_to_suppress(const Finding& finding);

} // namespace cldoctor
