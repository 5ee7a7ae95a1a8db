#pragma once

// A program with checks written into it, and what its fault records mean.

#include "front/kernel_model/model.hpp"
#include "protocol/twin.hpp"

namespace cldoctor::kernel_model::twin {

/// A place in the source where a twin checks something.
struct Site {
    std::size_t unit = 0;
    Span span;
    std::string what; ///< The operator or the built-in function, if there is one.
    std::string type; ///< That it computes in.
    std::size_t function = 0;

    bool reads = false;
    bool writes = false;
    bool is_atomic = false;
    std::optional<std::uint32_t> in_slots; ///< What slots call it. Many sites may share that.

    std::optional<std::uint32_t> overflow_bit; ///< If it is recorded only at the end, without its operands.

    std::vector<std::uint32_t> barriers; ///< Of a branch: the sites of those that it controls.
    bool is_in_loop = false;
};

struct Variable {
    std::string name;
    TypeRef type;
};

/// What Clang can tell from the source alone.
struct Warning {
    std::uint32_t site = 0;
    std::string text;
    bool is_about_unset_variable = false; ///< Otherwise it is about the format of a printf.
};

struct Kernel {
    std::vector<Parameter> parameters;
    std::set<std::size_t> functions;  ///< That it may run.
    bool may_order_otherwise = false; ///< It has means other than barriers of ordering its work-items.
    trace::Checks in_part = 0;        ///< What cannot be checked everywhere in it.
};

struct Twin {
    trace::TwinProgram program;
    std::shared_ptr<const Program> model;
    std::map<std::string, Kernel> kernels;
    std::vector<Site> sites{1};             ///< 0 is no place.
    std::vector<std::uint32_t> branches{0}; ///< The site of each that votes.
    std::vector<Variable> variables;
    std::vector<Warning> warnings;
};

/// Throws NoModel.
Twin make_twin(const trace::TwinRequest& request, const trace::SanitizeRequest& wanted);

} // namespace cldoctor::kernel_model::twin
