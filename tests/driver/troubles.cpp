// Ways for a driver to take its process down, or to make a nuisance of itself.

#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <map>
#include <stdexcept>
#include <thread>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "faulty_driver.hpp"

namespace faulty {
namespace {

volatile std::uintptr_t bad_address = 0x18;

[[gnu::noinline]] void touch_bad_address() { *reinterpret_cast<volatile int*>(bad_address) = 1; }

[[gnu::noinline]] int recurse(int depth) { // NOLINT(misc-no-recursion)
    volatile char frame[512];              // NOLINT(*-c-arrays)
    frame[0] = static_cast<char>(depth);
    return bad_address == 0 ? 0 : recurse(depth + 1) + frame[0];
}

[[noreturn, gnu::noinline]] void sleep_for_ever() {
    while (true) {
        pause();
    }
}

void block_signals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

void hang_with_company() {
    std::thread([] {
        pthread_setname_np(pthread_self(), "deaf-thread");
        block_signals();
        sleep_for_ever();
    }).detach();
    std::thread([] {
        pthread_setname_np(pthread_self(), "idle-thread");
        sleep_for_ever();
    }).detach();
    sleep_for_ever();
}

/// Leaves a process in a session of its own, and writes its id to a file.
void daemonise(const std::string& file) {
    if (fork() == 0) {
        setsid();
        if (fork() == 0) {
            std::ofstream(file, std::ios::app) << getpid() << "\n";
            sleep_for_ever();
        }
        _exit(0);
    }
    usleep(20000);
}

void flood(bool for_ever) {
    std::string garbage(65536, '\0');
    for (std::size_t index = 0; index < garbage.size(); ++index) {
        garbage[index] = static_cast<char>(index * 31);
    }
    for (int block = 0; for_ever || block < 300; block += for_ever ? 0 : 1) {
        (void)std::fwrite(garbage.data(), 1, garbage.size(), stdout);
    }
}

void meddle_with_descriptors() {
    for (int descriptor = 0; descriptor < 64; ++descriptor) {
        [[maybe_unused]] const auto ignored = write(descriptor, "}{\xff", 3);
        close(descriptor);
    }
}

void take_signals() {
    for (const int signal : {SIGSEGV, SIGABRT, SIGBUS}) {
        (void)std::signal(signal, SIG_DFL);
    }
}

/// As LLVM does when a second copy registers the same options.
void claim_shared_name(const std::string& name) {
    static bool own = false;
    const std::string variable = "CLAIMED_" + name;
    if (!own && std::getenv(variable.c_str()) != nullptr) {
        (void)std::fprintf(stderr, "Option '%s' registered more than once!\n", name.c_str());
        std::abort();
    }
    own = true;
    setenv(variable.c_str(), "1", 1);
}

/// As a GPU in exclusive mode does.
void serve_one_process(const std::string& file) {
    static const int lock = open(file.c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
        std::abort();
    }
}

void need_module(const std::string& name) {
    if (dlopen(name.c_str(), RTLD_NOW) == nullptr) {
        (void)std::fprintf(stderr, "%s\n", dlerror());
        std::abort();
    }
}

} // namespace

void cause_trouble(const std::string& kind, const std::string& argument) {
    const std::map<std::string, std::function<void()>> troubles{
        {"segv", touch_bad_address},
        {"thread-segv", [] { std::thread(touch_bad_address).join(); }},
        {"deaf-thread-segv",
         [] {
             std::thread([] {
                 block_signals();
                 touch_bad_address();
             }).join();
         }},
        {"overflow", [] { recurse(0); }},
        {"abort", [] { std::abort(); }},
        {"throw", [] { throw std::runtime_error("an exception from the driver"); }},
        {"kill", [] { (void)std::raise(SIGKILL); }},
        {"kill-group", [] { kill(0, SIGTERM); }},
        {"stop", [] { (void)std::raise(SIGSTOP); }},
        {"exit", [] { std::exit(0); }},
        {"quick-exit", [] { _exit(3); }},
        {"hang", hang_with_company},
        {"sleep", [&] { std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(argument))); }},
        {"fork", [] { [[maybe_unused]] const pid_t child = fork(); }},
        {"daemon", [&] { daemonise(argument); }},
        {"flood", [] { flood(false); }},
        {"endless-flood", [] { flood(true); }},
        {"descriptors", meddle_with_descriptors},
        {"take-signals", take_signals},
        {"say", [&] { (void)std::printf("%s\n", argument.c_str()); }},
        {"log", [&] { std::ofstream(argument, std::ios::app) << getpid() << "\n"; }},
        {"litter", [] { std::ofstream(std::string(std::getenv("TMPDIR")) + "/litter") << "x"; }},
        {"segv-once",
         [&] {
             if (open(argument.c_str(), O_CREAT | O_EXCL, 0600) >= 0) {
                 touch_bad_address();
             }
         }},
        {"hang-once",
         [&] {
             while (open(argument.c_str(), O_CREAT | O_EXCL, 0600) >= 0) {
                 pause();
             }
         }},
        {"segv-if-set",
         [&] {
             if (std::getenv(argument.c_str()) != nullptr) {
                 touch_bad_address();
             }
         }},
        {"claim", [&] { claim_shared_name(argument); }},
        {"exclusive", [&] { serve_one_process(argument); }},
        {"need", [&] { need_module(argument); }},
    };
    troubles.at(kind)();
}

} // namespace faulty
