#pragma once

// The seam defines every cl* function inside the worker. Each call is checked against the
// platform's version, recorded, and forwarded to a loader or straight to a driver.

#include <functional>
#include <initializer_list>

#include "opencl/call.hpp"
#include "opencl/call_record.hpp"

namespace cldoctor::seam {

class Observer {
public:
    virtual ~Observer() = default;
    /// It may change the arguments.
    virtual void entering(Call& call) = 0;
    virtual void returned(const Call& call) = 0;
    virtual void noted(Entry step, std::span<const std::uint64_t> operands) = 0;
};

void record_into(CallRecord& record);
CallRecord& record();
void observe_with(Observer* observer);

/// Forwards each call to the function that `find` gives for its name, as for a loader.
void forward_by_name(const std::function<void*(const char*)>& find);

/// Forwards each call through the dispatch table of its first object, as a loader does.
/// Calls that have no object go through the platform's table.
void forward_by_dispatch_table(cl_platform_id platform);

/// Forwards one call to a function of its own, whatever the rest do.
void forward_one(Entry entry, void* function);

/// Calls newer than this version return CL_INVALID_OPERATION and never reach the driver.
void limit_to_version(int version);

/// Calls on this thread count as progress. Calls from a driver's callbacks do not.
void drive_from_this_thread();

/// Progress that is not a call, such as a bounded wait.
void note_progress();

/// Records a step of the probes' vocabulary.
void note(Entry step, std::initializer_list<std::uint64_t> operands);

} // namespace cldoctor::seam
