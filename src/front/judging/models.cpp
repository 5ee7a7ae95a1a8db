#include "front/judging/models.hpp"

namespace cldoctor::verify {

using kernel_model::NoModel;

DeviceMacros Models::macros_for(const Launch& launch, const Implementation& own) {
    if (launch.form != ProgramForm::source) {
        throw launch.form == ProgramForm::binary ? NoModel(NoModel::Cause::no_source, "it comes from a binary")
                                                 : NoModel(NoModel::Cause::only_il, "it comes from SPIR-V");
    }
    kernel_model::require_clang();
    const Strings names = names_to_ask(launch);
    DeviceMacros macros;
    if (!names.empty()) {
        const Answer answer = runner_.run(own, macro_question(launch, names));
        if (!answer.counts()) {
            throw NoModel(NoModel::Cause::other, "the device did not say which macros it defines");
        }
        macros = macros_in(names, answer.outcome.outputs.front());
    }
    return macros;
}

kernel_model::Program Models::preprocessed(const Launch& launch, const Implementation& own) {
    const DeviceMacros macros = macros_for(launch, own);
    const Launch program{.source = launch.source,
                         .options = launch.options,
                         .headers = launch.headers,
                         .kernel = "",
                         .link_options = launch.link_options,
                         .other_units = launch.other_units};
    return {kernel_model::preprocessed(program, own.claims, macros), kernel_model::asks_about_device(macros)};
}

kernel_model::Model Models::model_of(const Launch& launch, const Implementation& own) {
    Strings texts;
    Launch::for_each_unit(launch, [&](const std::string& source, const std::string& options) {
        texts.insert(texts.end(), {source, options});
    });
    for (const auto& [name, header] : launch.headers) {
        texts.insert(texts.end(), {name, header});
    }
    std::unique_lock lock(mutex_);
    SharedProgram& known = programs_[{own.device, std::move(texts)}];
    if (!known.valid()) {
        // The first thread to ask runs it, at the latest the one that is here now.
        known = std::async(std::launch::deferred, [&] {
            kernel_model::Program program = preprocessed(launch, own);
            program.functions = kernel_model::read_functions(program.launch, own.claims);
            return std::make_shared<const kernel_model::Program>(std::move(program));
        });
    }
    const SharedProgram program = known;
    lock.unlock();
    return {program.get(), launch.kernel};
}

const compiler::References& Models::references(const Implementation& implementation) {
    const std::lock_guard lock(mutex_);
    return references_.try_emplace(implementation.device, implementation.claims).first->second;
}

std::string advice_for(const NoModel& obstacle) {
#ifdef _WIN32
    const char* const install = "Install Clang, with `winget install LLVM.LLVM`, and put its bin folder on PATH.";
#else
    const char* const install = "Install Clang 14 or later. The package is called clang.";
#endif
    return obstacle.cause == NoModel::Cause::no_clang  ? install
           : obstacle.cause == NoModel::Cause::only_il ? "Have the program build the kernel from OpenCL C, if it can."
           : obstacle.cause == NoModel::Cause::no_source
               ? "Have the program build the kernel from source: clear or switch off its kernel cache."
               : "Name another release of Clang in CLDOCTOR_CLANG, or cut the kernel down.";
}

} // namespace cldoctor::verify
