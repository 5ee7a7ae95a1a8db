// A lawful driver on a machine that is too busy to run its threads.

#include <atomic>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include "interception.hpp"

namespace faulty {
namespace {

/// Unset for as long as the latest stall lasts.
std::atomic<cl_event> stall_end{nullptr};

/// The parent of a vfork neither sleeps nor uses the processor, like a thread that waits for its turn.
void stall_then_set(cl_event event) {
    const pid_t child = vfork(); // NOLINT(bugprone-unsafe-functions)
    if (child == 0) {
        usleep(150000);
        _exit(0);
    }
    real.clSetUserEventStatus(event, CL_COMPLETE);
    waitpid(child, nullptr, 0);
}

} // namespace

// Writes and launches that follow the making of a user event start only after a stall.
DEFECT("stalls-after-user-event") {
    table.clCreateUserEvent = [](cl_context context, cl_int* status) {
        std::thread(stall_then_set, stall_end = real.clCreateUserEvent(context, nullptr)).detach();
        return real.clCreateUserEvent(context, status);
    };
    const auto wait_for_stall = [](cl_command_queue, WaitList& events) {
        if (cl_event end = stall_end; end != nullptr && status_of(end) != CL_COMPLETE) {
            events.push_back(end);
        }
    };
    edit_wait_list<&Calls::clEnqueueWriteBuffer>(wait_for_stall);
    edit_wait_list<&Calls::clEnqueueNDRangeKernel>(wait_for_stall);
}

} // namespace faulty
