#include <fmt/core.h>

#include "front/cli/commands.hpp"
#include "front/cli/output.hpp"
#include "front/commands/check/examination.hpp"
#include "front/harness/queries.hpp"
#include "front/launches/probe.hpp"
#include "render/page.hpp"
#include "system/files.hpp"
#include "json/writing.hpp"

namespace cldoctor {

std::vector<ProbeInfo> all_probes() {
    Harness harness(Options{}.timeout, 1, {});
    std::vector<ProbeInfo> probes = list_probes(harness, own_bits);
    std::ranges::transform(compiler::compiler_probes(), std::back_inserter(probes), &compiler::CompilerProbe::info);
    return probes;
}

std::vector<ProbeInfo> select_probes(std::vector<ProbeInfo> probes, const Options& options, bool by_tier) {
    const auto enabled = [&](const ProbeInfo& probe) {
        return !by_tier || probe.tier == Tier::standard || (probe.tier == Tier::full ? options.full : options.risky);
    };
    for (const std::string& glob : options.probe_globs) {
        const auto matches = [&](const ProbeInfo& probe) { return system::matches_glob(probe.id, glob); };
        const auto first = std::ranges::find_if(probes, matches);
        if (first == probes.end()) {
            throw UsageError(
                fmt::format("--probe {} matches no probe; `cldoctor probes` lists them", shell_word(glob)));
        }
        if (std::ranges::none_of(probes, [&](const ProbeInfo& probe) { return matches(probe) && enabled(probe); })) {
            throw UsageError(
                fmt::format("--probe {} matches only probes that need --{}", shell_word(glob), name_of(first->tier)));
        }
    }
    std::erase_if(probes, [&](const ProbeInfo& probe) {
        const auto matches = [&](const std::string& glob) { return system::matches_glob(probe.id, glob); };
        return !enabled(probe) || std::ranges::any_of(options.skip_globs, matches) ||
               (!options.probe_globs.empty() && std::ranges::none_of(options.probe_globs, matches));
    });
    if (probes.empty()) {
        throw UsageError("--skip leaves no probe to run");
    }
    return probes;
}

int probes_command(const Options& options) {
    std::vector<ProbeInfo> probes = select_probes(all_probes(), options, false);
    std::ranges::sort(probes, {}, &ProbeInfo::id);
    std::vector<Page::Row> rows;
    rows.reserve(probes.size());
    for (const ProbeInfo& probe : probes) {
        rows.push_back({{probe.id, Tone::strong},
                        {probe.claim + (probe.tier == Tier::standard ? "" : " (--" + name_of(probe.tier) + ")")}});
    }
    Page page(terminal_style(options));
    page.table(rows);
    print(options.format == "json" ? json_text(probes) : page.text());
    return exit_clean;
}

} // namespace cldoctor
