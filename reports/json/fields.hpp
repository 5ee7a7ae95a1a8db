#pragma once

// The fields of each struct of the model, which are its keys in JSON.

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>

#include "model/report.hpp"
#include "model/topic.hpp"

namespace cldoctor {

template <class T>
concept DescribedStruct = boost::describe::has_describe_members<T>::value;

template <class T>
using FieldsOf = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

BOOST_DESCRIBE_STRUCT(Difference, (), (effect, aspect, device, bits, subject, before, after))
BOOST_DESCRIBE_STRUCT(Baseline, (), (file, differences, not_repeated))
BOOST_DESCRIBE_STRUCT(Group, (), (files, description, differences))
BOOST_DESCRIBE_STRUCT(Comparison, (), (schema, command, verdict, groups))
BOOST_DESCRIBE_STRUCT(GraphStep, (), (what, queue, list, variant, copies, blocking))
BOOST_DESCRIBE_STRUCT(Graph, (), (seed, out_of_order, steps, join))
BOOST_DESCRIBE_STRUCT(Counterexample, (), (graph, expression, steps_at_first, found_after_seconds))
BOOST_DESCRIBE_STRUCT(LedgerEntry, (), (change, milliseconds, thread, count, driver_count, status, reason))
BOOST_DESCRIBE_STRUCT(History, (),
                      (id, kind, subject, within, waits_on, waits_omitted, entries, entries_omitted, count, finished,
                       misuse))
BOOST_DESCRIBE_STRUCT(Frame, (), (library, offset, function, file, line))
BOOST_DESCRIBE_STRUCT(ThreadStack, (), (id, name, frames, no_trace))
BOOST_DESCRIBE_STRUCT(Incident, (),
                      (ending, stage, signal, address, exit_status, waited_seconds, stack_overflow, unkillable, call,
                       call_text, empty_slot, gated, awaited, calls_before, fault, threads, output, last_error))
BOOST_DESCRIBE_STRUCT(AttemptCounts, (), (attempts, failures))
BOOST_DESCRIBE_STRUCT(Platform, (), (name, version, library, devices_status, properties))
BOOST_DESCRIBE_STRUCT(Device, (),
                      (id, name, type, version, driver_version, platform, index, properties, platform_number,
                       device_number))
BOOST_DESCRIBE_STRUCT(Survey, (),
                      (state, error, library, platforms, devices, exports_platform_info, loaded_libraries, output,
                       incident, tally))
BOOST_DESCRIBE_STRUCT(Loader, (),
                      (path, bits, found_by, in_use, family, name, version, load_error, missing_symbols, variables,
                       default_folder, listing))
BOOST_DESCRIBE_STRUCT(Registration, (),
                      (source, is_file, content, library, flaw, flaw_text, in_effect, writable, bits, key, value))
BOOST_DESCRIBE_STRUCT(Driver, (Survey),
                      (id, bits, registered_as, registrations, reached_through, loader_platform, through_loader))
BOOST_DESCRIBE_STRUCT(Gpu, (), (address, vendor, device_id, kernel_driver, target))
BOOST_DESCRIBE_STRUCT(Layer, (), (source, library, in_effect, writable, bits))
BOOST_DESCRIBE_STRUCT(Limit, (), (name, value, ulimit, service_setting, tight, can_lift, times_reached, bytes))
BOOST_DESCRIBE_STRUCT(ExaminedProcess, (),
                      (id, program, user, unit, is_user_unit, application, differences, not_taken_on))
BOOST_DESCRIBE_STRUCT(DeviceNode, (),
                      (path, gpu, exists, denied, group, mode, group_may_use, process_in_group, user_in_group))
BOOST_DESCRIBE_STRUCT(WordSize, (), (bits, unavailable))
BOOST_DESCRIBE_STRUCT(Machine, (),
                      (system, kernel, architecture, family, distribution, release, sandbox, container, privileged,
                       word_sizes, variables, gpus, nodes, kernel_modules, limits))
BOOST_DESCRIBE_STRUCT(ProcessSummary, (), (id, program, bits, loader, route, calls, arguments))
BOOST_DESCRIBE_STRUCT(ProgramActivity, (),
                      (devices, builds, failed_builds, build_seconds, launches, guardable_launches, peak_memory))
BOOST_DESCRIBE_STRUCT(ProgramRun, (), (arguments, end, exit_status, signal, bounds, processes, activity, folder))
BOOST_DESCRIBE_STRUCT(KernelCheck, (),
                      (name, device, launches, checked, outcome, how, reason, skipped, screened, witnessed, judged))
BOOST_DESCRIBE_STRUCT(Verification, (), (bundle, limits, kernels, saved_launches))
// A quotation is never saved.
BOOST_DESCRIBE_STRUCT(SourcePlace, (), (kernel, file, line, column, launch, work_item))
BOOST_DESCRIBE_STRUCT(SanitizedKernel, (), (name, launches, checked, reason, in_part))
BOOST_DESCRIBE_STRUCT(Sanitization, (), (checks, kernels))
BOOST_DESCRIBE_STRUCT(MemorySummary, (), (least, greatest, nans, infinities, digest, signed_sum, sum_of_sizes))
BOOST_DESCRIBE_STRUCT(WatchedArgument, (),
                      (name, type, value, number, count, before, after, first_changed, last_changed))
BOOST_DESCRIBE_STRUCT(WatchedLaunch, (), (kernel, number, global_size, local_size, arguments, history, process, arrays))
BOOST_DESCRIBE_STRUCT(WatchedKernel, (), (name, launches, summarised, reason))
BOOST_DESCRIBE_STRUCT(Watch, (), (kernels, launches))
BOOST_DESCRIBE_STRUCT(TimeShare, (), (use, seconds, name, count, bytes))
BOOST_DESCRIBE_STRUCT(DeviceRates, (), (device, within_device, to_host))
BOOST_DESCRIBE_STRUCT(Profile, (), (seconds, split, items, rates, untried))
BOOST_DESCRIBE_STRUCT(ProbeInfo, (),
                      (id, claim, since, call, rule, affects, avoid, severity, tier, phase, proves, open, spoils,
                       composite, other_join, doubt))
BOOST_DESCRIBE_STRUCT(Failure, (), (fault, call, expected, actual, log, calls_before))
BOOST_DESCRIBE_STRUCT(KernelCure, (), (advice, variables, is_switch, verified))
BOOST_DESCRIBE_STRUCT(KernelFailure, (),
                      (symptom, construct, call, place, expected, actual, wrong_values, checked_values, source, options,
                       log, incident, cures, cures_tried, seed, lines_at_first, like_kernels, statements))
BOOST_DESCRIBE_STRUCT(Result, (),
                      (probe, device, bits, status, reason, known, tier, seconds, tally, failure, incident, other_join,
                       events, counterexample, kernels, delay_seconds, unconfirmed))
BOOST_DESCRIBE_STRUCT(Fix, (), (text, commands, verified))
BOOST_DESCRIBE_STRUCT(Identity, (), (id, kernel, call, function, argument, error, place, is_folded))
BOOST_DESCRIBE_STRUCT(Finding, (),
                      (id, severity, blame, summary, probe, library, call, driver, registration, bits, site, probes,
                       evidence, fix, identities, source, seconds_lost))
BOOST_DESCRIBE_STRUCT(Suppressions, (), (file, findings, unused))
BOOST_DESCRIBE_STRUCT(Reproducer, (), (probe, device, bits, source, remark, fails_here, output, kernel, number))
BOOST_DESCRIBE_STRUCT(Report, (),
                      (schema, version, command, started, seconds, interrupted, redacted, fail_on, verdict, machine,
                       loaders, registrations, layers, drivers, results, findings, reproducers, baseline, program,
                       verification, process, probes_left_out, unexamined, sanitization, suppressions, watch, profile))
BOOST_DESCRIBE_STRUCT(Topic, (), (id, kind, paragraphs))

} // namespace cldoctor
