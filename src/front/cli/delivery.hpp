#pragma once

#include <chrono>

#include "front/cli/output.hpp"
#include "model/private_text.hpp"
#include "model/suppression.hpp"

namespace cldoctor {

/// What happens to every fresh report: it is dated, redacted, held against the baseline and written.
class ReportOutput {
public:
    /// Made before any work, so that an unwritable file or an unreadable baseline costs none. Throws UsageError.
    explicit ReportOutput(const Options& options);

    [[nodiscard]] Report finished(Report report) const;
    /// Writes the files and the stream, and returns the exit status.
    [[nodiscard]] int deliver(Report fresh, std::FILE* stream = stdout, const Attachments& attachments = {}) const;

    std::vector<PrivateText> more_private_texts; ///< Beside those of this user.

private:
    const Options& options_;
    std::optional<Report> baseline_;
    std::vector<SuppressionRule> suppressions_;
    std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
};

} // namespace cldoctor
