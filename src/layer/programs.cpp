#include "layer/programs.hpp"

#include "layer/includes.hpp"

namespace cldoctor::trace {
namespace {

constexpr std::size_t most_binaries_remembered = 256;

std::string text_or_nothing(const char* text) { return text != nullptr ? text : ""; }

SharedRecipe finished(ProgramOrigin recipe) {
    recipe.hash = 0;
    Launch::for_each_unit(recipe.launch, [&](const std::string& source, const std::string& options) {
        recipe.hash = hash_of(options, hash_of(source, recipe.hash));
    });
    for (const auto& [name, text] : recipe.launch.headers) {
        recipe.hash = hash_of(text, recipe.hash);
    }
    return std::make_shared<const ProgramOrigin>(std::move(recipe));
}

ProgramOrigin compiled(const ProgramOrigin& made, const char* options,
                       const std::map<std::string, std::string>& given) {
    ProgramOrigin recipe = made;
    recipe.launch.options = text_or_nothing(options);
    if (recipe.launch.form == ProgramForm::source) {
        recipe.launch.headers.clear();
        auto [source, kept] =
            gather_headers({made.original_source, recipe.launch.options}, given, recipe.launch.headers);
        recipe.launch.source = std::move(source);
        recipe.launch.options = std::move(kept);
    }
    return recipe;
}

/// Adds a unit's headers to those of others, under names of their own.
void merge_units(Launch unit, Launch& whole) {
    const std::string prefix = std::to_string(whole.other_units.size() + 1) + "-";
    const auto rename_includes = [&](std::string& text) {
        for (const auto& [name, unused] : unit.headers) {
            for (std::size_t at = 0; (at = text.find("\"" + name + "\"", at)) != std::string::npos; at += 2) {
                text.insert(at + 1, "u" + prefix);
            }
        }
    };
    for (auto [name, text] : unit.headers) {
        rename_includes(text);
        whole.headers["u" + prefix + name] = std::move(text);
    }
    Launch::for_each_unit(unit, [&](std::string& source, const std::string& options) {
        rename_includes(source);
        whole.other_units.push_back({source, options});
    });
}

} // namespace

std::uint64_t hash_of(std::string_view bytes, std::uint64_t earlier) {
    return earlier * 0x100000001b3 + std::hash<std::string_view>{}(bytes);
}

SharedRecipe Programs::find(const void* program) {
    const std::lock_guard lock(mutex_);
    const auto found = programs_.find(program);
    return found != programs_.end() ? found->second : nullptr;
}

ProgramOrigin Programs::linked(const api::clLinkProgram& link) {
    ProgramOrigin recipe;
    for (cl_uint index = 0; index < link.num_input_programs; ++index) {
        const SharedRecipe input = find(link.input_programs[index]);
        if (input == nullptr || (index > 0 && input->launch.form != recipe.launch.form)) {
            return {.obstacle = "its program is linked from parts of different kinds, such as source and a binary"};
        }
        recipe.obstacle = recipe.obstacle.empty() ? input->obstacle : recipe.obstacle;
        if (index == 0) {
            recipe.launch = input->launch;
        } else {
            merge_units(input->launch, recipe.launch);
        }
    }
    recipe.launch.link_options = text_or_nothing(link.options);
    if (recipe.launch.form == ProgramForm::binary) {
        recipe.obstacle = "its program is linked from binaries; have the program compile them from source";
    }
    return recipe;
}

SharedRecipe Programs::recipe_for(const Call& build) {
    if (const auto link = build.as<api::clLinkProgram>()) {
        return link->input_programs != nullptr ? finished(linked(*link)) : nullptr;
    }
    SharedRecipe made = find(build.handle<cl_program>());
    // The binary of a known source keeps the options that it was built with.
    if (made == nullptr || (made->launch.form == ProgramForm::source && made->original_source.empty())) {
        return made;
    }
    const auto compile = build.as<api::clCompileProgram>();
    if (!compile) {
        return finished(compiled(*made, build.as<api::clBuildProgram>()->options, {}));
    }
    std::map<std::string, std::string> given;
    for (cl_uint index = 0; index < compile->num_input_headers && compile->input_headers != nullptr &&
                            compile->header_include_names != nullptr;
         ++index) {
        if (const SharedRecipe header = find(compile->input_headers[index])) {
            given.try_emplace(text_or_nothing(compile->header_include_names[index]), header->original_source);
        }
    }
    ProgramOrigin recipe = compiled(*made, compile->options, given);
    recipe.launch.link_options = "-create-library";
    return finished(std::move(recipe));
}

SharedRecipe Programs::created_by(const Call& call) {
    if (const auto create = call.as<api::clCreateProgramWithSource>()) {
        const std::string source = source_of(*create);
        return finished({.original_source = source.substr(0, source.find('\0'))});
    }
    if (const auto create = call.as<api::clCreateProgramWithIL>()) {
        return finished({{.source = {static_cast<const char*>(create->il), create->length}, .form = ProgramForm::il}});
    }
    const auto create = call.as<api::clCreateProgramWithBinary>();
    if (!create) {
        return finished({.obstacle = "it is built into the driver"});
    }
    const std::string binary(reinterpret_cast<const char*>(create->binaries[0]), create->lengths[0]);
    const std::lock_guard lock(mutex_);
    if (const auto known = by_binary_.find(hash_of(binary)); known != by_binary_.end()) {
        ProgramOrigin recipe = *known->second;
        recipe.original_source.clear();
        return finished(std::move(recipe));
    }
    return finished({{.source = binary, .form = ProgramForm::binary}});
}

void Programs::note_binaries(const Call& call) {
    const SharedRecipe recipe = find(call.handle<cl_program>());
    const auto* const binaries = call.answer<const char*>();
    if (recipe == nullptr || binaries == nullptr) {
        return;
    }
    const auto sizes =
        ask_list<std::size_t>(next.clGetProgramInfo, call.handle<cl_program>(), cl_uint{CL_PROGRAM_BINARY_SIZES});
    const std::lock_guard lock(mutex_);
    const std::size_t count = std::min(sizes.size(), call.length_of(call.info.query_answer) / sizeof(*binaries));
    for (std::size_t index = 0; index < count && by_binary_.size() < most_binaries_remembered; ++index) {
        if (binaries[index] != nullptr) {
            by_binary_[hash_of({binaries[index], sizes[index]})] = recipe;
        }
    }
}

void Programs::note_kernels(const Call& call) {
    std::vector<const void*> made{call.result};
    if (const auto all = call.as<api::clCreateKernelsInProgram>()) {
        cl_uint count = 0;
        next.clCreateKernelsInProgram(all->program, 0, nullptr, &count);
        made.assign(all->kernels, all->kernels + (all->kernels != nullptr ? count : 0));
    }
    const KernelOrigin recipe =
        call.entry == Entry::clCloneKernel ? kernel_of(call) : KernelOrigin{find(call.handle<cl_program>())};
    const std::lock_guard lock(mutex_);
    for (const void* kernel : made) {
        kernels_[kernel] = recipe;
    }
}

void Programs::before(const Call& call) {
    if ((call.entry == Entry::clReleaseProgram || call.entry == Entry::clReleaseKernel) &&
        recorder_.ledger.references(call.target()) == 0) {
        const std::lock_guard lock(mutex_);
        programs_.erase(call.target());
        kernels_.erase(call.target());
    }
}

void Programs::after(const Call& call, const SharedRecipe& built) {
    if (call.status != CL_SUCCESS) {
        return;
    }
    if (built != nullptr || call.info.makes == ObjectType::program) {
        const SharedRecipe recipe = call.info.action == Action::build ? built : created_by(call);
        const std::lock_guard lock(mutex_);
        programs_[call.info.makes == ObjectType::program ? call.result : call.target()] = recipe;
    } else if (call.info.makes == ObjectType::kernel || call.entry == Entry::clCreateKernelsInProgram) {
        note_kernels(call);
    } else if (call.entry == Entry::clGetProgramInfo && call.query_name() == CL_PROGRAM_BINARIES) {
        note_binaries(call);
    } else if (call.entry == Entry::clSetProgramSpecializationConstant) {
        const std::lock_guard lock(mutex_);
        programs_[call.target()] =
            finished({.launch = {.form = ProgramForm::il}, .obstacle = "its program has specialisation constants"});
    } else if (const auto set = call.as<api::clSetKernelArg>(); set && set->arg_index < most_kernel_arguments) {
        const std::lock_guard lock(mutex_);
        const auto* const value = static_cast<const char*>(set->arg_value);
        kernels_[set->kernel].values[set->arg_index].assign(value, value + (value != nullptr ? set->arg_size : 0));
    } else if (const auto tell = call.as<api::clSetKernelExecInfo>()) {
        const std::lock_guard lock(mutex_);
        const auto* const value = static_cast<const char*>(tell->param_value);
        kernels_[tell->kernel].exec_info[tell->param_name].assign(
            value, value + (value != nullptr ? tell->param_value_size : 0));
    }
}

KernelOrigin Programs::kernel_of(const Call& call) {
    const std::lock_guard lock(mutex_);
    const auto found = kernels_.find(call.handle<cl_kernel>());
    return found != kernels_.end() ? found->second : KernelOrigin();
}

} // namespace cldoctor::trace
