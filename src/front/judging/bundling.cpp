// Putting a launch that went wrong in the zip.

#include <fmt/core.h>

#include "front/judging/secret_options.hpp"
#include "front/judging/shrinking.hpp"
#include "front/judging/verifier.hpp"
#include "front/launches/reproducers/reproducer.hpp"
#include "system/archive.hpp"

namespace cldoctor::verify {
namespace {

/// Why the reader of bundles would refuse this launch, if it would.
std::string obstacle_to_loading(const Files& files) {
    try {
        load_launches(files);
        return "";
    } catch (const system::UnreadableArchive& error) {
        return error.what();
    }
}

} // namespace

std::string Verifier::keep_reproducer_if_it_fails(const Conclusion& conclusion, const Implementation& own,
                                                  Files& files) const {
    const auto without = [&](const std::string& cause) {
        files.erase(reproducer_file);
        return fmt::format("It has no reproducer in C, since {}; cldoctor verify replays the zip", cause);
    };
    if (!files.contains(reproducer_file)) {
        return without("such a program could not tell whether the fault is still there");
    }
    const bool is_drivers = conclusion.outcome == KernelOutcome::driver_fault;
    if (!is_drivers &&
        (conclusion.symptom == Symptom::hang || (conclusion.may_fault && !own.is_safe() && !settings_.risky))) {
        return without("trying one might hang or fault the device");
    }
    // A driver's fault has been seen twice already. Any other may come and go.
    for (int tries = is_drivers ? 1 : 2; tries > 0; --tries) {
        Reproducer trial{.source = files.at(reproducer_file), .kernel = conclusion.launch.source};
        try_reproducer(report_, *own.driver, harness_.timeout(), trial, files);
        // A reproducer has no guard zones.
        const bool must_fail = is_drivers && (conclusion.symptom != Symptom::crash || conclusion.incident);
        if (!trial.fails_here) {
            return must_fail ? "Its reproducer was not tried: " + trial.remark
                             : without("one could not be tried: " + trial.remark);
        }
        if (!*trial.fails_here) {
            return without("the one that was tried passes here");
        }
    }
    return "Its reproducer was built and run, and fails here";
}

void Verifier::add_to_bundle(Entry& entry, double seconds_to_shrink) {
    Conclusion& conclusion = entry.judged->conclusion;
    const Implementation& own = *entry.own;
    if (!entry.secret_macros.empty()) {
        conclusion.remarks.push_back(
            fmt::format("It is not in the zip, since its source needs {} from the build options, which may be secret.",
                        listed(entry.secret_macros)));
        return;
    }
    Conclusion smallest = shrink(devices_, own, conclusion, seconds_to_shrink);
    remove_secret_options(smallest.launch, report_);
    Files files = files_of(smallest, own);
    std::size_t size = 0;
    for (const Files* some : {&files, &results_.files}) {
        std::ranges::for_each(*some, [&](const auto& file) { size += file.second.size(); });
    }
    if (size > largest_bundle) {
        conclusion.remarks.push_back(
            fmt::format("It is not in the zip, which has room for {} MiB.", largest_bundle >> 20));
        return;
    }
    const std::string folder = fmt::format("{}{}/", launches_folder, results_.summary.saved_launches + 1);
    const std::string about_reproducer = keep_reproducer_if_it_fails(smallest, own, files);
    Files placed;
    for (auto& [name, contents] : files) {
        placed[folder + name] = std::move(contents);
    }
    if (const std::string obstacle = obstacle_to_loading(placed); !obstacle.empty()) {
        conclusion.remarks.push_back(fmt::format("It is not in the zip, as a bundle with it {}.", obstacle));
        return;
    }
    ++results_.summary.saved_launches;
    results_.files.merge(placed);
    std::string remark = fmt::format("The zip has it in {}", folder);
    if (const std::size_t lines = split(smallest.launch.source, "\n").size(),
        at_first = split(conclusion.launch.source, "\n").size();
        lines < at_first) {
        remark += fmt::format(", cut down from {} to {}", counted(at_first, "line"), lines);
    }
    conclusion.remarks.push_back(fmt::format("{}. {}.", remark, about_reproducer));
}

} // namespace cldoctor::verify
