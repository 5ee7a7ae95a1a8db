#include "front/kernel_model/model.hpp"

#include "front/kernel_model/clang.hpp"
#include "text/tokens.hpp"

namespace cldoctor::kernel_model {

bool Operation::involves(Scalar scalar) const {
    const auto is_meant = [&](const TypeRef& type) { return type->is_number() && type->scalar == scalar; };
    return is_meant(result) || std::ranges::any_of(operands, is_meant);
}

Span end_of_parameters(std::string_view text, const Function& function) {
    const std::size_t end = function.body ? function.body->begin : text.find(';', function.name_offset);
    std::size_t opening = 0;
    for (int depth = 0; const std::string_view token : tokens_in(text.substr(0, end).substr(function.name_offset))) {
        const auto offset = static_cast<std::size_t>(token.data() - text.data());
        opening = token == "(" && depth++ == 0 ? offset + 1 : opening;
        depth -= token == ")" ? 1 : 0;
        if (token == ")" && depth == 0) {
            return {function.parameters.empty() ? opening : offset, offset};
        }
    }
    return {function.name_offset, function.name_offset};
}

SourceLine Program::line_of(std::size_t unit, std::size_t offset) const {
    const std::string_view before = std::string_view(text(unit)).substr(0, offset);
    const std::size_t latest = before.rfind("\n#line ");
    const std::string_view since = before.substr(latest == std::string_view::npos ? 0 : latest + 1);
    const Strings marker = split(since.substr(0, since.find('\n')), " \"");
    if (marker.size() < 3) {
        return {};
    }
    return {marker[2],
            static_cast<int>(std::strtol(marker[1].c_str(), nullptr, 10) + std::ranges::count(since, '\n') - 1)};
}

Model::Model(std::shared_ptr<const Program> program, const std::string& kernel) : program_(std::move(program)) {
    std::multimap<std::string, const Function*> definitions;
    for (const Function& function : program_->functions) {
        if (function.body) {
            definitions.emplace(function.name, &function);
        }
    }
    if (definitions.count(kernel) != 1) {
        throw NoModel(NoModel::Cause::other, "Clang does not find the kernel in its source");
    }
    // Functions of one name are not told apart, so a call counts for all of them.
    functions_ = {definitions.find(kernel)->second};
    std::set<const Function*> reached{functions_.front()};
    for (std::size_t next = 0; next < functions_.size(); ++next) {
        const Function& caller = *functions_[next];
        copies_.insert(caller.copies.begin(), caller.copies.end());
        std::ranges::for_each(caller.operations, [&](const Operation& each) { operations_.push_back(&each); });
        for (const Function::Call& call : caller.calls) {
            for (auto [entry, end] = definitions.equal_range(call.callee); entry != end; ++entry) {
                const Function& callee = *entry->second;
                if (reached.insert(&callee).second) {
                    functions_.push_back(&callee);
                }
                for (std::size_t index = 0; index < std::min(call.pointers.size(), callee.parameters.size()); ++index) {
                    copies_.emplace(callee.parameters[index].id, call.pointers[index]);
                }
            }
        }
    }
}

SourceLine Model::line_of(std::size_t operation) const {
    return program_->line_of(operations_.at(operation)->unit, operations_.at(operation)->sign.begin);
}

std::vector<Strings> Model::samplers() const {
    std::vector<Strings> all;
    for (const Function* function : functions_) {
        all.insert(all.end(), function->samplers.begin(), function->samplers.end());
    }
    return all;
}

std::set<std::size_t> Model::origins_of(const std::string& pointer) const {
    std::set<std::size_t> origins;
    std::set<std::string> reached{pointer};
    for (Strings open{pointer}; !open.empty();) {
        const std::string variable = open.back();
        open.pop_back();
        for (std::size_t index = 0; index < parameters().size(); ++index) {
            // A pointer of unknown origin may be any of them.
            if (variable.empty() || variable == parameters()[index].id) {
                origins.insert(index);
            }
        }
        for (auto [entry, end] = copies_.equal_range(variable); entry != end; ++entry) {
            if (reached.insert(entry->second).second) {
                open.push_back(entry->second);
            }
        }
    }
    return origins;
}

std::vector<TypeRef> Model::written_as(std::size_t parameter) const {
    std::vector<TypeRef> types;
    std::set<std::pair<std::string, const Type*>> seen;
    for (const Function* function : functions_) {
        for (const Access& access : function->accesses) {
            const bool may_be_global = access.element->space == AddressSpace::global ||
                                       (access.element->space == AddressSpace::unnamed && !access.pointer.empty());
            if (access.is_write && may_be_global && seen.emplace(access.pointer, access.element.get()).second &&
                origins_of(access.pointer).contains(parameter)) {
                types.push_back(access.element);
            }
        }
    }
    return types;
}

} // namespace cldoctor::kernel_model
