#pragma once

// What the trace library exports for the stand-in.

extern "C" {

/// For each Entry, the function that the stand-in is to call.
[[gnu::visibility("default")]] void* const* cldoctor_stand_in_functions();

[[gnu::visibility("default")]] void* cldoctor_loader_symbol(const char* name);
}
