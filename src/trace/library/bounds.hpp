#pragma once

#include "trace/library/launches.hpp"
#include "trace/library/waits.hpp"

namespace cldoctor::trace {

/// --bounds. Each buffer is really the middle of a larger one, between two guard zones, and each launch is waited
/// for, so that a fault or a changed guard belongs to that launch.
class Bounds {
public:
    Bounds(Journal& journal, Objects& objects, Waits& waits, Launches& launches)
        : journal_(journal), objects_(objects), waits_(waits), launches_(launches) {}

    void before(Call& call);
    void after(Call& call);

private:
    struct Guarded {
        /// The program's buffer is a sub-buffer of `whole`, and `queue` is the tracer's own.
        cl_mem whole = nullptr;
        cl_command_queue queue = nullptr;
        std::size_t size = 0;
        std::size_t zone = 0;
        cl_mem_flags flags = 0;
        std::string last_use; ///< By a launch that has not been checked yet.
        std::string last_launch;
        SiteId last_site = 0;
    };

    /// A sub-buffer that the program made, which is really its parent's sibling.
    struct Part {
        cl_mem parent;
        std::size_t origin;
    };

    void create_buffer(Call& call);
    void create_part(Call& call);
    void correct_answer(const Call& call);
    void release(Call& call);
    void begin_launch(Call& call);
    void end_launch(Call& call);
    void check_guards(Call& call, cl_mem buffer);
    cl_command_queue own_queue(cl_context context, std::size_t& zone);
    std::string describe_arguments(const KernelState& kernel);
    std::optional<Guarded> guarded(cl_mem buffer);

    Journal& journal_;
    Objects& objects_;
    Waits& waits_;
    Launches& launches_;
    std::mutex mutex_;
    std::map<cl_mem, Guarded> buffers_;
    std::map<cl_mem, Part> parts_;
    std::map<cl_context, std::pair<cl_command_queue, std::size_t>> queues_;
};

} // namespace cldoctor::trace
