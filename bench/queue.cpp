// The queue library against hand-written OpenCL-CLHPP, and against itself at ten times the size.
// `queue-bench chain` leaves out the second.

#include <algorithm>
#include <cstdio>
#include <deque>
#include <fstream>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include <cldoctor/queue.hpp>

namespace {

using namespace cldoctor::queue;

const char* const source = "__kernel void add(__global int* data, int value) { data[get_global_id(0)] += value; }";

double seconds_for(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median time of each, with the turns interleaved so that they share the machine's moods.
std::vector<double> medians(const std::vector<std::function<void()>>& contenders, std::size_t rounds) {
    std::vector<std::vector<double>> times(contenders.size());
    for (std::size_t turn = 0; turn < rounds * contenders.size(); ++turn) {
        times[turn % contenders.size()].push_back(seconds_for(contenders[turn % contenders.size()]));
    }
    std::vector<double> middles;
    for (std::vector<double>& own : times) {
        std::ranges::sort(own);
        middles.push_back(own[own.size() / 2]);
    }
    return middles;
}

long status_field(const std::string& name) {
    std::ifstream status("/proc/self/status");
    long value = 0;
    for (std::string word; status >> word && !(word == name && status >> value);) {
    }
    return value;
}

/// A chain of launches on a kernel and a buffer of its own.
class Chain {
public:
    static constexpr int launches = 10'000;

    explicit Chain(const Program& program) : chain_(program["add"].queue()), kernel_(program.native(), "add") {
        data_.fill(0);
        for (int index = 0; index < launches; ++index) {
            chain_ = chain_.launch(1, data_, index);
        }
    }

    void run(const Context& context) const { chain_.run(context); }

    void run_by_hand() {
        const auto memory = data_.native(context_);
        std::vector<cl::Event> previous;
        for (int index = 0; index < launches; ++index) {
            kernel_.setArg(0, *memory);
            kernel_.setArg(1, index);
            cl::Event event;
            queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, 1, cl::NullRange, &previous, &event);
            previous.resize(1);
            previous[0] = std::move(event);
        }
        queue_.finish();
    }

    /// The least that the library has to ask of the driver, since any command may fail by itself.
    void run_by_hand_and_check() {
        const auto memory = data_.native(context_);
        std::deque<cl::Event> pending;
        const auto drop_complete = [&] {
            while (pending.size() > 1 && pending.front().getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() == CL_COMPLETE) {
                pending.pop_front();
            }
        };
        std::vector<cl::Event> previous;
        for (int index = 0; index < launches; ++index) {
            kernel_.setArg(0, *memory);
            kernel_.setArg(1, index);
            queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, 1, cl::NullRange, &previous, &pending.emplace_back());
            previous.assign(1, pending.back());
            if (index % 1024 == 0) {
                queue_.flush();
                drop_complete();
            }
        }
        queue_.finish();
        drop_complete();
    }

private:
    Context context_ = Context::get_default();
    Buffer<int> data_{1};
    Queue<Kernel> chain_;
    cl::Kernel kernel_;
    cl::CommandQueue queue_{context_.native(), context_.device()};
};

void chains_against_hand_written(std::size_t threads) {
    const Context context = Context::get_default();
    const Program program(source);
    std::deque<Chain> chains;
    while (chains.size() < threads) {
        chains.emplace_back(program);
    }
    const auto on_threads = [&](const std::function<void(Chain&)>& run) {
        return [&chains, run] {
            std::vector<std::jthread> others;
            for (std::size_t index = 1; index < chains.size(); ++index) {
                others.emplace_back(run, std::ref(chains[index]));
            }
            run(chains.front());
        };
    };
    const auto with_ledger = [&](Chain& chain) {
        chain.run(context.with_ledger(std::make_shared<cldoctor::Ledger>()));
    };
    const auto times = medians({on_threads(&Chain::run_by_hand), on_threads([&](Chain& chain) { chain.run(context); }),
                                on_threads(with_ledger), on_threads(&Chain::run_by_hand_and_check)},
                               threads == 1 ? 21 : 5);
    const double to_nanoseconds = 1e9 / Chain::launches / static_cast<double>(threads);
    std::printf("%zu chain(s) of 10,000 launches, by hand %6.0f ns a launch\n", threads, times[0] * to_nanoseconds);
    std::printf("  by hand, asking each event's status %6.0f ns, %5.2f times that\n", times[3] * to_nanoseconds,
                times[3] / times[0]);
    std::printf("  library, ledger off %6.0f ns, %5.2f times that\n", times[1] * to_nanoseconds, times[1] / times[0]);
    std::printf("  library, ledger on  %6.0f ns, %5.2f times that\n", times[2] * to_nanoseconds, times[2] / times[0]);
}

/// Building, running and dropping a graph of `nodes` leaves.
void scaling(const std::string& shape) {
    const Kernel add = Program(source)["add"];
    const Context context =
        Context::get_default().with_join(shape.ends_with("callbacks") ? Join::callbacks : Join::marker);
    const std::array buffers{Buffer<int>(1), Buffer<int>(1), Buffer<int>(1), Buffer<int>(1)};
    std::atomic<long> threads = 0;
    const auto run = [&](std::size_t nodes) {
        Queue<> graph;
        for (std::size_t index = 0; index < nodes; index += 2) {
            const auto leaf = [&](std::size_t which) -> Queue<> {
                if (shape.ends_with("host")) {
                    return host([&, which] {
                        threads =
                            which % 1000 == 0 ? std::max(threads.load(), status_field("Threads:")) : threads.load();
                    });
                }
                return add.queue().launch(1, buffers.at(which % 4), 1);
            };
            shape.starts_with("deep") ? graph += leaf(index) * leaf(index + 1) : graph *= leaf(index) * leaf(index + 1);
        }
        graph.run(context);
    };
    run(100);
    const long before = status_field("VmRSS:");
    const double small = medians({[&] { run(10'000); }}, 5)[0];
    const long small_memory = status_field("VmHWM:") - before;
    const double large = medians({[&] { run(100'000); }}, 3)[0];
    const long large_memory = status_field("VmHWM:") - before;
    std::printf(
        "%-16s 10,000 nodes %6.3f s, %4ld MB; 100,000 take %4.1f times the time, %4.1f times the memory; %ld threads\n",
        shape.c_str(), small, small_memory / 1024, large / small,
        static_cast<double>(large_memory) / static_cast<double>(small_memory),
        std::max(threads.load(), status_field("Threads:")));
}

/// Each measurement gets a process of its own, for a peak of its own.
bool in_child(const std::function<void()>& work) {
    if (fork() == 0) {
        work();
        _exit(std::fflush(stdout));
    }
    int status = 1;
    wait(&status);
    return status == 0;
}

} // namespace

int main(int argc, char** /*argv*/) {
    bool all = in_child([] { chains_against_hand_written(1); }) && in_child([] { chains_against_hand_written(8); });
    for (const char* shape :
         {"deep, markers", "deep, callbacks", "deep, host", "wide, markers", "wide, callbacks", "wide, host"}) {
        all = (argc > 1 || in_child([&] { scaling(shape); })) && all;
    }
    return all ? 0 : 1;
}
