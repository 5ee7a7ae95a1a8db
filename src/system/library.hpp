#pragma once

#include <optional>

#include "system/files.hpp"

namespace cldoctor::system {

/// The name by which programs link to the OpenCL loader.
std::string loader_name();

/// By its name alone.
bool is_loader_file(const std::string& path);

/// The C++ run-time library, which a C++ program has loaded before any driver; empty where each library has its own.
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

/// The file that holds an OpenCL platform's functions.
inline std::string library_of_platform(const void* platform) {
    const void* const* const table = *static_cast<const void* const* const*>(platform);
    const std::string holder = library_at(table);
    // A table on the heap is told by its clGetPlatformInfo.
    return real_path(holder.empty() && table != nullptr ? library_at(table[1]) : holder);
}

} // namespace cldoctor::system
