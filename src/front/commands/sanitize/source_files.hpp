#pragma once

#include <map>
#include <optional>

#include "front/commands/trace/running.hpp"

namespace cldoctor {

/// Finds the file that a program's source came from: among its arguments, and under its own folder and the working one.
class SourceFiles {
public:
    explicit SourceFiles(const trace::Request& request) : request_(request) {}

    std::optional<std::string> file_holding(const std::string& source);

private:
    const trace::Request& request_;
    std::optional<Strings> candidates_;
    std::map<std::string, std::optional<std::string>> found_;
};

} // namespace cldoctor
