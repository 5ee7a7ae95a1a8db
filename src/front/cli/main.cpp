#include <fmt/core.h>

#include "front/cli/commands.hpp"
#include "front/harness/log.hpp"
#include "system/limits.hpp"
#include "system/terminal.hpp"

namespace cldoctor {
namespace {

int run_command(int argc, const char* const* argv) {
    const auto options = parse_options(argc, argv);
    if (!options) {
        return exit_clean;
    }
    if (options->verbose) {
        start_log();
    }
    const std::map<std::string, int (*)(const Options&)> others{
        {"probes", probes_command}, {"explain", explain_command}, {"repro", repro_command},
        {"trace", trace_command},   {"render", render_command},   {"compare", compare_command},
        {"verify", verify_command}, {"sanitize", trace_command},  {"profile", trace_command}};
    return others.contains(options->command) ? others.at(options->command)(*options) : examine_command(*options);
}

int complain(const std::exception& error, int status) {
    std::string text = "cldoctor: " + printable(error.what()) + "\n";
    for (const Limit& limit : system::read_limits()) {
        if (limit.tight && (status == exit_internal || contains(text, "File too large"))) {
            text += fmt::format("The limit on {}, {} (ulimit {}), may be the cause.\n", limit.name, limit.value,
                                limit.ulimit);
        }
    }
    (void)std::fputs(text.c_str(), stderr);
    return status;
}

} // namespace
} // namespace cldoctor

int main(int argc, char** argv) {
    cldoctor::system::occupy_standard_streams();
    cldoctor::system::live_within_limits();
    try {
        return cldoctor::run_command(argc, argv);
    } catch (const cldoctor::UsageError& error) {
        return cldoctor::complain(error, cldoctor::exit_usage);
    } catch (const std::exception& error) {
        return cldoctor::complain(error, cldoctor::exit_internal);
    }
}
