#pragma once

#include <filesystem>

#include "cldoctor/queue/kernel.hpp"

namespace cldoctor::queue {

/// A program that is built for one context's device.
class Program {
public:
    /// Throws BuildError.
    Program(const Context& context, std::string_view source, const std::string& options = "");
    explicit Program(std::string_view source, const std::string& options = "")
        : Program(Context::get_default(), source, options) {}

    /// One that is built already.
    Program(Context context, cl::Program built, std::string options = "")
        : context_(std::move(context)), program_(std::move(built)), options_(std::move(options)) {}

    /// Throws Error if there is no such kernel.
    [[nodiscard]] Kernel kernel(const std::string& name) const;
    Kernel operator[](const std::string& name) const { return kernel(name); }

    /// Writes the driver's binary, whole or not at all.
    void save(const std::filesystem::path& file) const;
    /// Throws Error for a file that is damaged, of a newer format, or made by another driver or for
    /// another device. The driver sees none of those.
    static Program load(const std::filesystem::path& file, const Context& context = Context::get_default());

    [[nodiscard]] const cl::Program& native() const { return program_; }

private:
    void build();

    Context context_;
    cl::Program program_;
    std::string options_;
};

} // namespace cldoctor::queue
