#pragma once

// What one kernel does, as Clang reads it. It covers the kernel and the functions that it may call, and no others.

#include <set>

#include "front/kernel_model/functions.hpp"
#include "front/kernel_model/preprocessing.hpp"
#include "front/kernel_model/types.hpp"

namespace cldoctor::kernel_model {

/// A line of the text as the program gave it, or of a header.
struct SourceLine {
    std::string file;
    int line = 0;
};

/// Something that computes a value: a call of a built-in function, an operator or a conversion.
struct Operation {
    enum class Form { call, binary, negation, compound_assignment, prefix, postfix, conversion };

    Form form = Form::call;
    std::string name; ///< "sin", or "+" for +, += and ++. Empty for a conversion.
    FunctionKind kind = FunctionKind::exact;
    std::vector<TypeRef> operands; ///< After the usual conversions.
    TypeRef result;
    TypeRef stored;                            ///< What an assignment converts the result to.
    std::optional<std::uint64_t> last_literal; ///< The last operand, if it is a plain integer.

    std::size_t unit = 0;
    Span whole;
    Span sign;               ///< The function's name, or the operator.
    Span target;             ///< What is assigned to.
    bool can_rewrite = true; ///< Not if finding its target has an effect, which would then happen twice.

    [[nodiscard]] bool calls(FunctionKind function) const { return form == Form::call && kind == function; }
    [[nodiscard]] bool involves(Scalar scalar) const;
};

/// A read or a write through a pointer, or of an array's element.
struct Access {
    bool is_write = false;
    TypeRef element;     ///< What the pointer points to, with its address space.
    std::string pointer; ///< The id of the variable that the pointer is derived from, if that is known.
    std::size_t unit = 0;
    Span whole;
};

struct Parameter {
    std::string name;
    std::string id;
    TypeRef type;
    bool is_const = false; ///< What it points to.
};

/// A function of the program's own.
struct Function {
    std::string name;
    std::size_t unit = 0;
    std::size_t name_offset = 0;
    std::optional<Span> body;
    std::vector<Parameter> parameters;
    std::vector<Operation> operations; ///< Each comes before those inside it.
    std::vector<Access> accesses;

    struct Call {
        std::string callee;
        Span whole;
        Strings pointers; ///< For each argument, as in Access.
    };
    std::vector<Call> calls;
    std::multimap<std::string, std::string> copies; ///< Each pointer variable, and one that it takes its value from.

    std::vector<Strings> samplers; ///< The flags of each constant sampler that it uses.
    /// For each private variable with no initialiser: where one would go, and one that makes it zero.
    std::vector<std::pair<std::size_t, const char*>> unset_variables;
    std::size_t private_bytes = 0;
    bool has_local_variables = false;
    bool casts_pointers = false;  ///< Between types that may not alias.
    bool reads_addresses = false; ///< It makes an integer of a pointer.
    bool has_assembly = false;
    bool has_plain_reals = false; ///< Literals that are double wherever the device has that type.
};

/// Where more parameters can go in the unit's text. It covers the `void` of a function that has none.
Span end_of_parameters(std::string_view text, const Function& function);

/// All of a program. Many kernels share one.
struct Program {
    Launch launch; ///< Preprocessed, with no arguments.
    bool asks_about_device = false;
    std::vector<Function> functions;

    [[nodiscard]] const std::string& text(std::size_t unit) const {
        return unit == 0 ? launch.source : launch.other_units.at(unit - 1).source;
    }
    [[nodiscard]] SourceLine line_of(std::size_t unit, std::size_t offset) const;
};

/// The extensions and optional features that Clang is given. Drivers take more than they claim, so the usual ones are
/// all but double, whose absence changes what a literal means.
enum class Features { usual, claimed, all };

/// Reads a preprocessed launch. Throws NoModel.
std::vector<Function> read_functions(const Launch& launch, const compiler::DeviceClaims& claims,
                                     Features features = Features::usual);

class Model {
public:
    /// Throws NoModel.
    Model(std::shared_ptr<const Program> program, const std::string& kernel);

    [[nodiscard]] const Program& program() const { return *program_; }
    [[nodiscard]] const std::vector<Parameter>& parameters() const { return functions_.front()->parameters; }
    /// The kernel comes first.
    [[nodiscard]] const std::vector<const Function*>& functions() const { return functions_; }
    /// A position in this list names an operation.
    [[nodiscard]] const std::vector<const Operation*>& operations() const { return operations_; }
    [[nodiscard]] SourceLine line_of(std::size_t operation) const;

    template <class Test> [[nodiscard]] bool has_operation(Test test) const {
        return std::ranges::any_of(operations_, [&](const Operation* operation) { return test(*operation); });
    }
    [[nodiscard]] bool calls(FunctionKind kind) const {
        return has_operation([&](const Operation& operation) { return operation.calls(kind); });
    }
    [[nodiscard]] bool has(bool Function::*property) const { return std::ranges::any_of(functions_, property); }

    [[nodiscard]] std::vector<Strings> samplers() const;
    /// The types through which the kernel may write to this argument's memory.
    [[nodiscard]] std::vector<TypeRef> written_as(std::size_t parameter) const;

private:
    /// The kernel's parameters that a pointer variable may be derived from.
    [[nodiscard]] std::set<std::size_t> origins_of(const std::string& pointer) const;

    std::shared_ptr<const Program> program_;
    std::vector<const Function*> functions_;
    std::vector<const Operation*> operations_;
    std::multimap<std::string, std::string> copies_;
};

} // namespace cldoctor::kernel_model
