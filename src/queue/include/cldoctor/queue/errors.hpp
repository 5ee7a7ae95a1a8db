#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace cldoctor::queue {

class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An OpenCL call was refused, or a command ended with a negative status.
class DeviceError : public Error {
public:
    DeviceError(const std::string& what, int code);
    [[nodiscard]] int code() const { return code_; }

private:
    int code_;
};

/// The message ends with the compiler's log.
class BuildError : public Error {
public:
    BuildError(int code, std::string log);
    [[nodiscard]] const std::string& log() const { return log_; }

private:
    std::string log_;
};

class Cancelled : public Error {
public:
    Cancelled() : Error("the task was cancelled") {}
};

/// What a wait was for will never be sent.
class BrokenSignal : public Error {
public:
    using Error::Error;
};

/// Every error of a launch, or of the part of it that a handler covers.
class Failure : public Error {
public:
    explicit Failure(std::vector<std::exception_ptr> errors);
    [[nodiscard]] const std::vector<std::exception_ptr>& errors() const { return errors_; }

    /// The first error of this type.
    template <class Kind> [[nodiscard]] std::optional<Kind> find() const {
        for (const std::exception_ptr& error : errors_) {
            try {
                std::rethrow_exception(error);
            } catch (const Kind& found) {
                return found;
            } catch (...) {
                continue;
            }
        }
        return std::nullopt;
    }

private:
    std::vector<std::exception_ptr> errors_;
};

/// Throws DeviceError unless the status is CL_SUCCESS.
inline void check(int status, const char* call) {
    if (status != 0) {
        throw DeviceError(call, status);
    }
}

} // namespace cldoctor::queue
