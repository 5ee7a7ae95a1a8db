#include "trace/library/tracer.hpp"

#include "cl/version.hpp"
#include "system/files.hpp"
#include "system/library.hpp"
#include "system/process.hpp"
#include "system/supervision.hpp"

namespace cldoctor::trace {
namespace {

/// Nothing in it needs destroying, and the child of a fork can replace it whatever locks were held.
struct Attachment {
    std::once_flag once;
    std::atomic<Tracer*> tracer = nullptr;
    Record* record = nullptr;
    bool forked = false;
};

Attachment* attachment = new Attachment;
const std::string* announced_loader = nullptr;
bool announced_stand_in = false;

/// Destroyed as the process exits in good order.
const struct Farewell {
    ~Farewell() {
        if (attachment->record != nullptr) {
            attachment->record->exited = 1;
        }
    }
} farewell;

std::string build_logs(const Call& call) {
    auto* const program =
        call.entry == Entry::clLinkProgram ? static_cast<cl_program>(call.result) : call.as<cl_program>(0);
    std::vector<cl_device_id> devices(
        program != nullptr ? ask<cl_uint>(next.clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES) : 0);
    std::string logs;
    if (!devices.empty() && next.clGetProgramInfo(program, CL_PROGRAM_DEVICES, devices.size() * sizeof(cl_device_id),
                                                  devices.data(), nullptr) == CL_SUCCESS) {
        for (cl_device_id device : devices) {
            logs += ask_text(next.clGetProgramBuildInfo, program, device, cl_uint{CL_PROGRAM_BUILD_LOG});
        }
    }
    return logs;
}

/// The functions of extensions and of OpenGL sharing make objects that the tracer never sees.
bool opens_a_bypass(const Call& call) {
    if (call.result == nullptr) {
        return false;
    }
    if (call.shape.info->makes == "context") {
        for (const auto* property = call.as<const cl_context_properties*>(0); property != nullptr && property[0] != 0;
             property += 2) {
            if (property[0] != CL_CONTEXT_PLATFORM) {
                return true;
            }
        }
    } else if (call.shape.info->name.starts_with("clGetExtensionFunctionAddress")) {
        const std::string_view name = call.as<const char*>(call.shape.info->parameters.size() - 1);
        return name.starts_with("clCreate") || name.starts_with("clEnqueue") || name.starts_with("clImport");
    }
    return false;
}

} // namespace

void Tracer::announce(const std::string& loader, bool through_stand_in) {
    announced_loader = new std::string(loader);
    announced_stand_in = through_stand_in;
    system::after_fork(
        [] { attachment = new Attachment{.forked = attachment->tracer != nullptr || attachment->forked}; });
}

Tracer* Tracer::current() {
    if (attachment->tracer.load(std::memory_order_acquire) == nullptr) {
        std::call_once(attachment->once, [] { attachment->tracer = attach(); });
    }
    return attachment->tracer;
}

Tracer* Tracer::attach() {
    const std::string name = system::variable(memory_variable).value_or("");
    auto* const directory = static_cast<Directory*>(system::attach_trace_memory(name, 0, sizeof(Directory)));
    const std::uint32_t index = directory != nullptr ? directory->claimed++ : most_processes;
    attachment->record =
        index < most_processes
            ? static_cast<Record*>(system::attach_trace_memory(name, record_offset(index), sizeof(Record)))
            : nullptr;
    return attachment->record != nullptr ? new Tracer(*attachment->record, *directory, attachment->forked) : nullptr;
}

Tracer::Tracer(Record& record, const Directory& directory, bool forked) : journal_(record), forked_(forked) {
    record.bits = sizeof(void*) * 8;
    record.through_stand_in = announced_stand_in ? 1 : 0;
    record.program = journal_.text(system::own_program());
    record.loader = journal_.text(*announced_loader);
    record.vitals.process = system::this_process_id();
    system::witness_faults(record.vitals);
    if (directory.bounds != 0) {
        bounds_.emplace(journal_, objects_, waits_, launches_);
    }
    if (directory.timings != 0) {
        timings_.emplace(journal_, objects_);
    }
}

void Tracer::check_version(Call& call) {
    if (const int needed = call.shape.info->since; needed > version_of(1, 0) && call.words[0] != 0) {
        if (const int version = objects_.version_behind(call); version != 0 && version < needed) {
            journal_.note(call, {.kind = NoteKind::too_new, .status = version});
        }
    }
}

void Tracer::note_surroundings() {
    std::array<cl_platform_id, 64> platforms{};
    cl_uint count = 0;
    next.clGetPlatformIDs(static_cast<cl_uint>(platforms.size()), platforms.data(), &count);
    Strings holders;
    for (cl_platform_id platform : std::span(platforms).first(std::min<std::size_t>(count, platforms.size()))) {
        holders.push_back(system::library_of_platform(platform));
    }
    Strings variables;
    for (const auto& [name, value] : system::environment()) {
        variables.push_back(name + "=" + value);
    }
    Record& record = journal_.record;
    record.platform_libraries = journal_.text(join(holders, "\n"));
    record.libraries = journal_.text(join(system::loaded_libraries(), "\n"));
    record.variables = journal_.text(join(variables, "\n"));
    record.listed_platforms = 1;
}

void Tracer::note_failure(Call& call) {
    const bool builds = call.entry == Entry::clBuildProgram || call.entry == Entry::clCompileProgram ||
                        call.entry == Entry::clLinkProgram;
    const bool has_log =
        builds && (call.status == CL_BUILD_PROGRAM_FAILURE || call.status == CL_COMPILE_PROGRAM_FAILURE ||
                   call.status == CL_LINK_PROGRAM_FAILURE);
    journal_.note(call,
                  {.kind = call.shape.asks ? NoteKind::failed_query : NoteKind::failed_call, .status = call.status},
                  is_launch(call) ? launches_.kernel_of(call).name : "", has_log ? build_logs(call) : "");
}

void Tracer::before(Call& call, std::size_t argument_count) {
    Record& record = journal_.record;
    call.recorded =
        &record.calls.begin(call.entry, std::span(call.words).first(argument_count), system::this_thread_id());
    call.number = record.calls.calls;
    if (forked_ && forked_.exchange(false)) {
        journal_.note(call, {NoteKind::after_fork});
        knows_surroundings_ = true;
    }
    check_version(call);
    waits_.before(call);
    if (call.entry != Entry::clSetKernelArg || !launches_.set_argument(call)) {
        objects_.check(call);
    }
    launches_.before(call);
    relay_callback(call);
    if (const Shape& shape = call.shape;
        shape.host_pointer != Shape::absent && shape.size != Shape::absent && call.words[shape.host_pointer] != 0) {
        const SiteId site = journal_.site_of(call);
        const std::lock_guard lock(objects_.mutex);
        record.ranges[record.range_count++ % record.ranges.size()] = {call.words[shape.host_pointer],
                                                                      call.words[shape.size], site};
    }
    if (bounds_) {
        bounds_->before(call);
    }
    if (timings_) {
        timings_->before(call);
    }
}

void Tracer::after(Call& call) {
    if (opens_a_bypass(call)) {
        journal_.record.bypassed = 1;
    }
    objects_.learn(call);
    waits_.after(call);
    launches_.after(call);
    if (call.status != CL_SUCCESS) {
        note_failure(call);
    }
    if (timings_) {
        timings_->after(call);
    }
    if (bounds_) {
        bounds_->after(call);
    }
    void* const made = call.event() != nullptr && call.own_event == nullptr ? call.event() : call.result;
    call.recorded->end(call.entry, system::this_thread_id(), call.status, reinterpret_cast<std::uintptr_t>(made));
    if (call.own_event != nullptr) {
        next.clReleaseEvent(call.own_event);
    }
    if (!knows_surroundings_ && !knows_surroundings_.exchange(true)) {
        note_surroundings();
    }
}

} // namespace cldoctor::trace
