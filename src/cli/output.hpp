#pragma once

#include <mutex>

#include "cli/options.hpp"
#include "render.hpp"

namespace cldoctor {

Style terminal_style(const Options& options);

/// Throws UsageError for an output file that could not be written, before any work is done.
void check_outputs(const Options& options);

/// Writes the files, each whole or not at all, and standard output.
void deliver(const Report& report, const Options& options);

void print(const std::string& text);

/// One line on a terminal that says what is going on, and is gone at the end.
class ProgressLine {
public:
    explicit ProgressLine(const Options& options);
    ~ProgressLine();
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;

    void show(const std::string& activity);

private:
    std::mutex mutex_;
    int width_;
};

} // namespace cldoctor
