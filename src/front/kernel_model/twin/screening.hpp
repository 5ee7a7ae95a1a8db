#pragma once

// What a twin needs in order to run beside its original, under `verify`.

#include "front/kernel_model/twin/twin.hpp"

namespace cldoctor::kernel_model::twin {

/// Errs towards written, since what the twin writes there has to be undone.
trace::Content content_written(const Model& kernel, std::size_t parameter);

/// Whether its bytes mean the same in another process.
bool is_plain_data(const Type& type);

/// Whether what it reads or writes in global memory may depend on where that lies.
bool shares_addresses(const Model& kernel);

/// Adds the kernels that compare outputs and save variables. With `has_hidden_state`, no variable is saved.
void add_kernels_for_screening(trace::TwinProgram& program, bool has_doubles, bool has_hidden_state);

} // namespace cldoctor::kernel_model::twin
