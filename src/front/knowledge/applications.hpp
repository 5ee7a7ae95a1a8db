#pragma once

// The rules by which well-known applications refuse a device that works.

#include "model/installation.hpp"

namespace cldoctor {

/// `subject` is a property's name, "$VARIABLE", or one of: type, arguments, libraries, settings (any line of that
/// file), devices and gpus (how many there are), rank (among the devices of its type), device (its number),
/// first-platform (how many devices that has). `test` is "<NUMBER", or a pattern to search for in any case. "!" before
/// either negates it.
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
    bool is_harmless = false;          ///< It uses the device in another way, so the finding is a note.
};

struct Application {
    std::string name;
    Strings files; ///< Patterns for the program or library that asks for devices.
    const char* own_view;
    const char* source; ///< Where its rules were read.
    std::vector<Refusal> refusals;
    /// Settings under which it makes no OpenCL call at all. Their conditions are not about a device.
    std::vector<Refusal> abstentions;
    Variables without_cache; ///< Makes it build kernels from source each time.
    std::string (*settings_file)(const Strings& arguments, const Variables& variables) = nullptr;
    bool caches_under_xdg = false; ///< It has no such switch, and keeps its kernels under XDG_CACHE_HOME.
};

/// The application that has the first of these files that is known, or null.
const Application* application_in(const Strings& files);

/// The `without_cache` of every application.
Variables without_application_caches();

} // namespace cldoctor
