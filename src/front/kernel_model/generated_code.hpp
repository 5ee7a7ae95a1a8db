#pragma once

#include "front/kernel_model/rewriting.hpp"

namespace cldoctor::kernel_model {

/// The functions that go before one rewritten unit.
class GeneratedCode {
public:
    /// Each name that it makes starts with the prefix.
    explicit GeneratedCode(std::string prefix) : prefix_(std::move(prefix)) {}

    /// Returns the function's name. Equal functions are defined once.
    std::string define(const std::string& result, const Strings& parameters, const std::string& body);

    /// The name of a function of kernels/replay/, for this floating-point type. It is defined, with all that it calls.
    std::string from_library(const std::string& function, Scalar type = Scalar::f32);

    [[nodiscard]] std::string text() const;

private:
    std::string prefix_;
    std::string text_;
    std::map<std::string, std::string> names_; ///< By definition.
    std::set<std::string> taken_from_library_;
};

/// The name of a function that does this operation as the rewrite asks. Empty if the operation stays as it is. With a
/// log, the function also takes that and the operation's number.
std::string replacement_for(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite,
                            GeneratedCode& code);

/// The name of a function that does one lane of a lanewise operation. With a log, it also takes the operation's place
/// there.
std::string lane_function(const Operation& operation, const Hazards& tamed, const Rewrite& rewrite,
                          GeneratedCode& code);

/// A statement that distorts a stand-in's result, if the rewrite asks for that.
std::string distorting(const std::string& result, const Rewrite& rewrite);

} // namespace cldoctor::kernel_model
