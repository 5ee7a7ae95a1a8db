#pragma once

#include <memory>

#include "layer/launches.hpp"
#include "protocol/launch.hpp"

namespace cldoctor::trace {

/// How a program was made and built.
struct ProgramOrigin {
    Launch launch;        ///< With no kernel.
    std::string obstacle; ///< Why its kernels cannot be replayed.
    std::uint64_t hash = 0;
    std::string original_source; ///< Before its includes were rewritten.
};

using SharedRecipe = std::shared_ptr<const ProgramOrigin>;

struct KernelOrigin {
    SharedRecipe program;
    std::map<cl_uint, std::string> values;    ///< The bytes of each argument that was given any.
    std::map<cl_uint, std::string> exec_info; ///< By its name. With any, it may use memory that is no argument.
};

std::uint64_t hash_of(std::string_view bytes, std::uint64_t earlier = 0);

/// Follows what programs are made from, and what their kernels are given.
class Programs {
public:
    explicit Programs(Recorder& recorder) : recorder_(recorder) {}

    /// What a call that builds, compiles or links is about to make; null if that is not known.
    SharedRecipe recipe_for(const Call& build);

    void before(const Call& call);
    /// `built` is the call's recipe, if it has one.
    void after(const Call& call, const SharedRecipe& built);

    /// Its program is null if it was made out of sight.
    KernelOrigin kernel_of(const Call& call);

private:
    SharedRecipe find(const void* program);
    ProgramOrigin linked(const api::clLinkProgram& link);
    SharedRecipe created_by(const Call& call);
    void note_binaries(const Call& call);
    void note_kernels(const Call& call);

    Recorder& recorder_;
    std::mutex mutex_;
    std::map<const void*, SharedRecipe> programs_;
    std::map<const void*, KernelOrigin> kernels_;
    std::map<std::uint64_t, SharedRecipe> by_binary_; ///< Of the binaries that the program fetched, by their hash.
};

} // namespace cldoctor::trace
