#include <fmt/core.h>

#include "system/binary.hpp"
#include "system/post_mortem.hpp"
#include "system/process.hpp"

namespace cldoctor::system {
namespace {

/// For each address addr2line prints it, and then a function and a place for each level of inlining, innermost first.
void take_lines(const std::string& output, const std::vector<Frame*>& frames) {
    const Strings lines = split(output, "\n");
    std::size_t addresses = 0;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        if (lines[index].starts_with("0x")) {
            ++addresses;
        } else if (addresses > 0 && addresses <= frames.size() && ++index < lines.size()) {
            Frame& frame = *frames[addresses - 1];
            const std::size_t colon = lines[index].rfind(':');
            const auto line = static_cast<int>(std::strtol(lines[index].c_str() + colon + 1, nullptr, 10));
            if (line > 0 && (frame.line == 0 || is_wrapper_source(frame.file))) {
                frame = {frame.library, frame.offset, lines[index - 1].substr(0, 160), lines[index].substr(0, colon),
                         line};
            }
        }
    }
}

} // namespace

void name_source_lines(const std::vector<Frame*>& frames) {
    name_functions(frames);
    for (const auto& [library, own] : by_library(frames)) {
        const Binary binary = inspect_binary(library);
        if (binary.exists && !is_system_runtime(library)) {
            Strings arguments{"-a", "-f", "-C", "-i", "-e", library};
            std::ranges::transform(own, std::back_inserter(arguments), [&](const Frame* frame) {
                return fmt::format("{:x}", binary.base + frame->offset);
            });
            take_lines(run_tool("addr2line", arguments, {{"DEBUGINFOD_URLS", std::nullopt}}).value_or(""), own);
        }
    }
}

} // namespace cldoctor::system
