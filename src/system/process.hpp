#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "text/path.hpp"
#include "text/text.hpp"

namespace cldoctor::system {

/// Variables to set, or with no value to remove, in a child.
using VariableChanges = std::map<std::string, std::optional<std::string>>;

/// Between the paths of a variable such as PATH.
extern const char* const list_separator;

std::map<std::string, std::string> environment();
std::optional<std::string> variable(const std::string& name);

/// Gives this process exactly these variables. No other thread may be running.
void replace_environment(const std::map<std::string, std::string>& variables);

/// The worker program of this word size, which lies beside cldoctor. It may not exist.
std::filesystem::path worker_program(int bits);

/// The program that a shell would run for this name.
std::optional<std::filesystem::path> find_program(const std::string& name);

struct Exit {
    std::string signal; ///< Such as "SIGSEGV"; empty if the process exited.
    int status = 0;
};

struct Command {
    Path program;
    Strings arguments;
    VariableChanges variables;
    std::optional<std::intptr_t> shared_handle; ///< A SharedMemory handle for the child to inherit.
    std::size_t output_limit = 4096;            ///< Only this much of the end of the output is kept.
    std::string folder;                         ///< To work in, if not the parent's.
    Strings lifted_limits;
    std::uint64_t stack_size = 0;  ///< In place of the usual limit, as far as this process may raise that.
    bool dies_with_caller = false; ///< It is killed when the thread that started it ends.
};

/// A child in its own session, with both output streams in one pipe. Its standard input is a pipe
/// that closes when the parent lets go or dies.
class Child {
public:
    /// Throws std::system_error if the program cannot be started.
    explicit Child(const Command& command);
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// Collects output for up to this long, and returns the exit once there is one.
    std::optional<Exit> wait(std::chrono::milliseconds longest);
    void close_input();
    [[nodiscard]] const std::string& output() const;

private:
    struct Handles;
    std::unique_ptr<Handles> handles_;
};

/// The output of a system tool that succeeded within a few seconds.
std::optional<std::string> run_tool(const std::string& name, const Strings& arguments, VariableChanges variables = {});

} // namespace cldoctor::system
