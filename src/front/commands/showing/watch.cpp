#include "front/commands/showing/watch.hpp"

#include <fmt/core.h>

#include "front/commands/sanitize/twin_service.hpp"
#include "front/commands/trace/examination.hpp"
#include "front/judging/captures.hpp"
#include "front/rules/verdict.hpp"
#include "opencl/number_types.hpp"
#include "protocol/packing.hpp"
#include "protocol/watched.hpp"
#include "text/embedded.hpp"

namespace cldoctor {
namespace {

/// In version 1.0 of NumPy's format.
std::string npy_file(const NumberType& type, const trace::WatchedArray& array, const std::string& bytes) {
    constexpr std::size_t before_header = 10;
    std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},)}}", type.kind,
                                     type.size, join(decimals(array.shape), ", "));
    header.append(63 - (before_header + header.size()) % 64, ' ') += '\n';
    return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size() % 256) +
           static_cast<char>(header.size() / 256) + header + bytes.substr(0, bytes.size() / type.size * type.size);
}

void add_arrays(trace::WatchedFile& file, std::map<std::string, std::string>& arrays) {
    WatchedLaunch& launch = file.launch;
    for (const trace::WatchedArray& array : file.arrays) {
        const WatchedArgument& argument = launch.arguments.at(array.argument);
        launch.arrays = fmt::format("watched/{}{}-launch-{}",
                                    launch.process > 0 ? fmt::format("process-{}-", launch.process + 1) : "",
                                    plain_file_name(launch.kernel), launch.number);
        const NumberType* const type = number_type_named(argument.number);
        for (const auto& [when, bytes] : {std::pair("before", &array.before), {"after", &array.after}}) {
            if (type != nullptr && !bytes->empty()) {
                arrays[fmt::format("{}/{}-{}-{}.npy", launch.arrays, array.argument,
                                   argument.name.empty() ? "argument" : plain_file_name(argument.name), when)] =
                    npy_file(*type, array, *bytes);
            }
        }
    }
}

Watch read_watched(const std::string& folder, const trace::Facts& traced, const trace::CaptureRequest& wanted,
                   std::map<std::string, std::string>& arrays) {
    Watch watch;
    for (const trace::Process& process : traced.processes) {
        for (const trace::LaunchedKernel& kernel : process.kernels) {
            if (wanted.chooses(kernel.name)) {
                const auto known = std::ranges::find(watch.kernels, kernel.name, &WatchedKernel::name);
                WatchedKernel& row =
                    known != watch.kernels.end() ? *known : watch.kernels.emplace_back(WatchedKernel{kernel.name});
                row.launches += kernel.launches;
                row.summarised += kernel.screened;
                row.reason = kernel.uncaptured.empty() ? row.reason : kernel.uncaptured;
            }
        }
    }
    for (const std::uint32_t number : verify::numbers_in(folder)) {
        if (auto file = read_packed<trace::WatchedFile>(trace::captured_file(folder, number) + trace::watched_suffix)) {
            const trace::Process* const process = traced.process(file->process);
            file->launch.process = process != nullptr ? static_cast<std::size_t>(process - traced.processes.data()) : 0;
            add_arrays(*file, arrays);
            watch.launches.push_back(std::move(file->launch));
        }
    }
    return watch;
}

} // namespace

Report watch_program(Harness& harness, const Scope& scope, trace::Request request, const trace::CaptureRequest& wanted,
                     std::map<std::string, std::string>& arrays) {
    Facts facts = take_inventory_only(harness, scope);
    const system::GuardedFolder folder;
    const std::string captures = *(request.capture_folder = verify::prepare_for_captures(folder, wanted));
    std::ofstream(folder.path() / trace::summary_source_file, std::ios::binary) << embedded_file("summary.cl");
    TwinService service(harness, {.checks = 0, .only_describes = true});
    request.twin_folder = service.folder();
    request.purpose = trace::Purpose::watch;
    request.meanwhile = [&](trace::Directory& directory) { service.serve(directory.twin_requests); };
    trace_program(harness, facts, request);
    service.finish();
    facts.report.watch = read_watched(captures, *facts.trace, wanted, arrays);
    facts.report.findings = find_faults(facts, {});
    facts.report.verdict = verdict_of(facts);
    return facts.report;
}

} // namespace cldoctor
