#pragma once

// A real ICD over another driver, PoCL unless told otherwise, that plants the faults it is asked for.
//
// Tests copy the library under any name, and put a plan beside it in NAME.plan, one line for each:
//
//     over LIBRARY            the driver underneath
//     at PLACE TROUBLE [ARG]  PLACE is load, platforms, exit or a cl* function; see troubles.cpp
//     refuses FUNCTION CODE   every call of it returns that error
//     DEFECT [ARG]            one of those declared with DEFECT()

#include <string>

#include <CL/cl_icd.h>

namespace faulty {

/// The calls of the driver underneath. Objects that they return come back to `table`.
extern cl_icd_dispatch real;

/// What programs call. It starts as a copy of `real`, and a defect replaces entries.
extern cl_icd_dispatch table;

/// Answers a query in the usual way.
cl_int answer(const void* value, std::size_t size, std::size_t capacity, void* out, std::size_t* size_out);
cl_int answer_text(const std::string& text, std::size_t capacity, void* out, std::size_t* size_out);

void cause_trouble(const std::string& kind, const std::string& argument);

/// Keeps clGetExtensionFunctionAddress from handing out this function.
void withhold_function(const std::string& name);

bool add_defect(const char* name, void (*plant)(const std::string& argument));

} // namespace faulty

#define FAULTY_JOIN(one, other) one##other
#define FAULTY_DEFECT(counter, name)                                                                                   \
    static void FAULTY_JOIN(plant_, counter)(const std::string& argument);                                             \
    static const bool FAULTY_JOIN(added_, counter) = faulty::add_defect(name, FAULTY_JOIN(plant_, counter));           \
    static void FAULTY_JOIN(plant_, counter)([[maybe_unused]] const std::string& argument)

/// Declares a defect. Its body runs once, when the plan names it, and may read `argument`.
#define DEFECT(name) FAULTY_DEFECT(__COUNTER__, name)
