#pragma once

// The rules by which well-known applications refuse a device that works.

#include "front/facts/traced.hpp"

namespace cldoctor {

/// `subject` is a property's name, "$VARIABLE", or one of: type, arguments, libraries, settings (any line of that
/// file), devices and gpus (how many there are), rank (among the devices of its type), device (its number),
/// first-platform (how many devices that has). `test` is "<NUMBER", or a pattern to search for in any case. "!" before
/// either turns it round.
struct Condition {
    const char* subject;
    const char* test;
};

/// In the texts and patterns, {device} and {platform} stand for those names in small letters and digits, and {P} and
/// {D} for their numbers.
struct Refusal {
    std::vector<Condition> conditions; ///< All must hold.
    const char* what;                  ///< Follows "NAME chooses to".
    const char* way_round;             ///< Empty if there is no switch.
};

struct Application {
    std::string name;
    Strings files; ///< Patterns for the program or library that asks for devices.
    const char* own_view;
    const char* source; ///< Where its rules were read.
    std::vector<Refusal> refusals;
    /// Settings under which it makes no OpenCL call at all. Their conditions are not about a device.
    std::vector<Refusal> abstentions;
    std::string (*settings_file)(const Strings& arguments,
                                 const std::map<std::string, std::string>& variables) = nullptr;
};

/// By the code that asked for devices. Null if it is not known.
const Application* application_of(const trace::Process& process);
const Application* application_in(const Strings& files);

} // namespace cldoctor
