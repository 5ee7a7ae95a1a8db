#include "front/judging/traits.hpp"

#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

using kernel_model::FunctionKind;
using kernel_model::Operation;

void read_model(const kernel_model::Model& model, Traits& traits) {
    for (const Operation* operation : model.operations()) {
        if (operation->form == Operation::Form::call) {
            add_once(traits.names, operation->name);
        }
        traits.has_reals = traits.has_reals || operation->result->is_real() ||
                           std::ranges::any_of(operation->operands, &kernel_model::Type::is_real);
    }
    const auto computes = [&](const char* sign) {
        return model.has_operation([&](const Operation& each) { return each.name == sign && each.result->is_real(); });
    };
    traits.may_contract = computes("*") && (computes("+") || computes("-"));
    traits.uses_groups = model.has(&kernel_model::Function::has_local_variables);
}

void read_tokens(const std::string& text, Traits& traits) {
    const Tokens tokens = tokens_in(text);
    for (const std::string_view token : std::set(tokens.begin(), tokens.end())) {
        if (is_name(token)) {
            traits.names.emplace_back(token);
        }
        traits.has_reals = traits.has_reals || contains(token, "float") || contains(token, "double") ||
                           contains(token, "half") || token.ends_with("_imagef") ||
                           (token.size() > 1 && token[0] != '"' && contains(token, "."));
    }
    traits.may_contract = traits.has_reals;
}

} // namespace

std::string all_text_of(const Launch& launch) {
    std::string text;
    if (launch.form == ProgramForm::source) {
        Launch::for_each_unit(launch, [&](const std::string& source, const std::string&) { text += source + "\n"; });
    }
    for (const auto& [name, header] : launch.headers) {
        text += header + "\n";
    }
    return text;
}

Traits traits_of(const Launch& launch, const kernel_model::Model* model) {
    Traits traits{.uses_groups = launch.form == ProgramForm::il};
    if (model != nullptr) {
        read_model(*model, traits);
    } else {
        read_tokens(all_text_of(launch) + launch.options, traits);
    }
    for (const std::string& name : traits.names) {
        const FunctionKind kind = kernel_model::kind_of_function(name);
        traits.has_atomics = traits.has_atomics || kind == FunctionKind::atomic;
        traits.uses_groups = traits.uses_groups || (kind >= FunctionKind::of_group && kind <= FunctionKind::group_sum);
        traits.uses_launch_size = traits.uses_launch_size || kind == FunctionKind::of_launch ||
                                  name == "get_num_groups" || name == "get_group_id";
    }
    return traits;
}

} // namespace cldoctor::verify
