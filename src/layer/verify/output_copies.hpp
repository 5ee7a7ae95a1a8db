#pragma once

#include "layer/sanitize/sanitizer.hpp"
#include "layer/verify/snapshot.hpp"

namespace cldoctor::trace {

/// Copies of the memory that one launch may write, on its device. With them the twin can run first, and the original
/// after it on the same contents. Each step returns whether the driver took it.
class OutputCopies {
public:
    OutputCopies(cl_command_queue queue, const CountedLaunch& launch, const BuiltTwin& twin, Snapshot& snapshot);

    ~OutputCopies();
    OutputCopies(const OutputCopies&) = delete;
    OutputCopies& operator=(const OutputCopies&) = delete;

    bool save_inputs();
    bool save_twins_outputs();
    bool restore_inputs();
    bool restore_twins_outputs();
    /// Waits for the original. Gives the size of the difference from the twin, as in protocol/captured.hpp, and whether
    /// that is more than rounding.
    std::optional<std::pair<int, bool>> compare();

    /// The twin works on these. The host may be using other parts of an allocation, so nothing is put back there.
    AllocationCopies of_allocations;

private:
    struct Output {
        Snapshot::Region* region = nullptr;
        Content content = Content::nothing;
        cl_mem input = nullptr;
        cl_mem of_twin = nullptr;
        cl_mem of_original = nullptr; ///< Only if a kernel may not read the memory itself as a buffer.
        void* allocations_input = nullptr;
    };

    bool copy(cl_mem Output::*which, bool restores);
    bool copy_allocation(Output& output);
    bool run_comparer(const Output& output, Content content);
    /// Leaves it zero again.
    bool take_result(std::array<cl_int, 3>& result);
    /// Keeps the commands in order in any queue.
    [[nodiscard]] bool went_well(cl_int status) const;

    cl_command_queue queue_;
    const KernelState& kernel_;
    QueueChecks& checks_;
    cl_kernel comparer_;
    std::vector<Output> outputs_;
};

/// The contents of the twin's variables, one after the other. Empty if they cannot be had.
std::string read_variables(cl_command_queue queue, const BuiltTwin& twin, QueueChecks& checks);

} // namespace cldoctor::trace
