#pragma once

#include <optional>

#include "text/text.hpp"

namespace cldoctor::system {

/// The name by which programs link to the OpenCL loader.
std::string loader_name();

/// The C++ run-time library, which a C++ program has loaded before any driver.
std::string cxx_runtime_name();

enum class Binding {
    lazy,    ///< Functions are bound when called, as ocl-icd loads drivers.
    now,     ///< Every import must resolve, as the Khronos loader demands.
    program, ///< Visible to everything loaded later, like a program's own dependencies.
};

/// A library that stays loaded until the process ends.
class Library {
public:
    Library(const std::string& name, Binding binding);

    [[nodiscard]] bool loaded() const { return handle_ != nullptr; }
    [[nodiscard]] const std::string& error() const { return error_; }
    [[nodiscard]] void* symbol(const char* name) const;
    [[nodiscard]] std::string path() const;

private:
    void* handle_ = nullptr;
    std::string error_;
};

/// The file that an address of this process lies in, or nothing.
std::string library_at(const void* address);

Strings loaded_libraries();

} // namespace cldoctor::system
