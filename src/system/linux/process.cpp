#include "system/process.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/version.hpp>
#if BOOST_VERSION >= 108600
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/env.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/search_path.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/env.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
namespace bp = boost::process;
#endif

#include "system/limits.hpp"
#include "system/linux/descendants.hpp"
#include "system/linux/descriptor.hpp"
#include "system/linux/process_details.hpp"

namespace cldoctor::system {

struct Pipe {
    Descriptor read;
    Descriptor write;

    Pipe() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) {
            throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
        }
        read.reset(ends[0]);
        write.reset(ends[1]);
    }
};

namespace {

std::map<int, std::string> held_workers;

bp::environment changed_environment(const VariableChanges& changes) {
    bp::environment variables = boost::this_process::environment();
    for (const auto& [name, value] : changes) {
        if (value) {
            variables[name] = *value;
        } else if (variables.count(name) != 0) {
            variables.erase(name);
        }
    }
    return variables;
}

/// A descriptor of a copy that nobody can change, or -1.
int sealed_copy_of(const std::filesystem::path& program) {
    constexpr unsigned executable = 0x10; // MFD_EXEC, which kernels before 6.3 refuse.
    // With the slash, stacks show it under the program's own name.
    const std::string name = "/" + program.filename().string();
    int copy = memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING | executable);
    copy = copy < 0 && errno == EINVAL ? memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING) : copy;
    const Descriptor original(open(program.c_str(), O_RDONLY | O_CLOEXEC));
    ssize_t sent = 1;
    while (sent > 0) {
        sent = sendfile(copy, original.get(), nullptr, std::size_t{1} << 30);
    }
    if (sent < 0 || fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
        close(copy);
        return -1;
    }
    return copy;
}

} // namespace

bool hold_workers_open(bool as_copies) {
    for (const int bits : {32, 64}) {
        const std::filesystem::path program = worker_program(bits);
        if (access(program.c_str(), F_OK) != 0) {
            continue;
        }
        const int file = as_copies ? sealed_copy_of(program) : open(program.c_str(), O_PATH | O_CLOEXEC);
        if (file < 0) {
            return false;
        }
        held_workers[bits] = "/proc/self/fd/" + std::to_string(file);
    }
    return true;
}

std::filesystem::path worker_program(int bits) {
    if (held_workers.contains(bits)) {
        return held_workers.at(bits);
    }
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / ("cldoctor-worker-" + std::to_string(bits));
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
    const std::filesystem::path found = contains(name, "/") ? std::filesystem::path(name) : bp::search_path(name);
    return access(found.c_str(), X_OK) == 0 ? std::optional(found) : std::nullopt;
}

struct Child::Handles {
    Pipe input;
    Pipe output;
    bp::child process;
    std::string tail;
    std::size_t limit = 0;

    /// Whether anything was read.
    bool read_output(int milliseconds) {
        pollfd waiting{output.read.get(), POLLIN, 0};
        if (poll(&waiting, 1, milliseconds) <= 0) {
            return false;
        }
        std::array<char, 65536> block; // NOLINT(*-member-init): filled by read
        const ssize_t size = read(output.read.get(), block.data(), block.size());
        if (size <= 0) {
            output.read.reset();
            return false;
        }
        tail.append(block.data(), static_cast<std::size_t>(size));
        tail.erase(0, tail.size() - std::min(tail.size(), limit));
        return true;
    }
};

Child::Child(const Command& command) : handles_(std::make_unique<Handles>()) {
    handles_->limit = command.output_limit;
    const auto in_child = [&](auto&) {
        setsid();
        std::ranges::for_each(command.lifted_limits, lift_limit);
        if (rlimit stack{}; command.stack_size != 0 && getrlimit(RLIMIT_STACK, &stack) == 0) {
            stack.rlim_cur = std::min<rlim_t>(command.stack_size, stack.rlim_max);
            setrlimit(RLIMIT_STACK, &stack);
        }
        if (command.dies_with_caller) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        }
        if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) {
            _exit(EXIT_FAILURE);
        }
        dup2(handles_->input.read.get(), STDIN_FILENO);
        dup2(handles_->output.write.get(), STDOUT_FILENO);
        dup2(handles_->output.write.get(), STDERR_FILENO);
        if (command.shared_handle) {
            fcntl(static_cast<int>(*command.shared_handle), F_SETFD, 0);
        }
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
    };
    // Boost.Process reports a failed exec through a pipe that a child started at the same moment
    // on another thread would inherit and hold open.
    static std::mutex starting;
    const std::lock_guard lock(starting);
    // An inherited SIG_IGN would make the kernel discard exit statuses.
    (void)std::signal(SIGCHLD, SIG_DFL);
    handles_->process = bp::child(bp::exe = command.program.string(), bp::args = command.arguments,
                                  changed_environment(command.variables), bp::extend::on_exec_setup = in_child);
    handles_->input.read.reset();
    handles_->output.write.reset();
}

Child::~Child() {
    // Never waits: the process may be stuck in the kernel.
    std::error_code ignored;
    if (handles_->process.running(ignored)) {
        kill(-handles_->process.id(), SIGKILL);
        waitpid(handles_->process.id(), nullptr, WNOHANG);
    }
    handles_->process.detach();
}

std::optional<Exit> Child::wait(std::chrono::milliseconds longest) {
    if (handles_->output.read.get() >= 0) {
        handles_->read_output(static_cast<int>(longest.count()));
    } else {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (handles_->process.running()) {
        return std::nullopt;
    }
    for (int blocks = 0; blocks < 32 && handles_->read_output(0); ++blocks) {
    }
    return exit_from(handles_->process.native_exit_code());
}

void Child::close_input() { handles_->input.write.reset(); }

const std::string& Child::output() const { return handles_->tail; }

std::optional<std::string> run_tool(const std::string& name, const Strings& arguments, VariableChanges variables) {
    variables.insert({{"LC_ALL", "C"}, {"LD_LIBRARY_PATH", std::nullopt}, {"LD_PRELOAD", std::nullopt}});
    // System folders only: ldconfig is not on an ordinary user's PATH.
    const auto program = bp::search_path(name, {"/usr/bin", "/bin", "/usr/sbin", "/sbin"});
    if (program.empty()) {
        return std::nullopt;
    }
    Child child(
        {.program = program, .arguments = arguments, .variables = variables, .output_limit = std::size_t{16} << 20});
    child.close_input();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (std::chrono::steady_clock::now() < deadline) {
        if (const auto exit = child.wait(std::chrono::milliseconds(50))) {
            return exit->signal.empty() && exit->status == 0 ? std::optional(child.output()) : std::nullopt;
        }
    }
    return std::nullopt;
}

} // namespace cldoctor::system
