#pragma once

#include <map>
#include <vector>

#include "model/incident.hpp"

namespace cldoctor {

NAMED_ENUM(Symptom, wrong_result, refusal, crash, hang)

/// A change to the build options or to the driver's variables under which a kernel works.
struct KernelCure {
    std::string advice;
    std::map<std::string, std::string> variables; ///< They apply it to a program that cannot be changed.
    bool is_switch = false;                       ///< It turns off one part of the driver's compiler.
    bool verified = false;
};

/// A valid kernel that a driver gets wrong, in the smallest form that was seen to fail.
struct KernelFailure {
    Symptom symptom = Symptom::wrong_result;
    std::string construct; ///< A built-in function, or a feature of the language.
    std::string call;      ///< The call that was refused, or that never returned.
    std::string place;     ///< The first wrong value, such as "out[3]" or "rotate((uchar)3, (uchar)9)".
    std::string expected;
    std::string actual;
    std::size_t wrong_values = 0;
    std::size_t checked_values = 0;
    std::string source;
    std::string options;
    std::string log;
    std::optional<Incident> incident;
    std::vector<KernelCure> cures; ///< Best first.
    std::size_t cures_tried = 0;
    std::optional<std::uint32_t> seed; ///< Of a random kernel.
    std::size_t lines_at_first = 0;    ///< Of a random kernel, before it was shrunk.
    std::size_t like_kernels = 0;      ///< Other random kernels that failed, and that the same switch cures.
    Strings statements;                ///< In C. They make the launch and check its output.
};

} // namespace cldoctor
