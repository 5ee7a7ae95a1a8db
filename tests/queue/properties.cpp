// Random graphs against a model that is a plain recursive interpreter.

#include <map>
#include <random>
#include <set>
#include <thread>

#include "fixture.hpp"

namespace cldoctor::queue::testing {
namespace {

/// What a launch should leave: the value of each buffer, and the errors.
struct Model {
    std::map<std::size_t, cl_int> cells;
    std::multiset<std::string> errors;
};

/// A queue, and its model, which is told whether the queue is reached and says whether it succeeds.
struct Sample {
    Queue<> queue;
    std::function<bool(Model&, bool reached)> model;
};

class Sampler {
public:
    /// A wild graph also has signals, sharing and failing commands, whose outcome depends on timing.
    Sampler(const BothJoins& fixture, std::uint32_t seed, bool wild) : fixture_(fixture), engine_(seed), wild_(wild) {}

    Sample sample(int depth, std::size_t cell) {
        if (depth == 0) {
            return leaf(cell);
        }
        const std::size_t choice = engine_() % 10;
        const Sample a = sample(depth - 1, cell);
        if (choice == 0) {
            return {a.queue.repeat(2),
                    [a](Model& model, bool reached) { return a.model(model, a.model(model, reached)); }};
        }
        if (choice == 1) {
            return {a.queue.recover([](const Failure&) {}), [a](Model& model, bool reached) {
                        const auto before = model.errors;
                        a.model(model, reached);
                        model.errors = reached ? before : model.errors;
                        return reached;
                    }};
        }
        const bool in_parallel = choice >= 6;
        const Sample b =
            sample(static_cast<int>(engine_() % static_cast<unsigned>(depth)), in_parallel ? new_cell() : cell);
        if (wild_ && engine_() % 6 == 0) {
            shared_.push_back(b.queue.share());
        }
        const Queue<> queue = in_parallel   ? a.queue * b.queue
                              : choice == 2 ? a.queue.finally(b.queue)
                                            : a.queue + b.queue;
        return {queue, [=](Model& model, bool reached) {
                    const bool first = a.model(model, reached);
                    return b.model(model, in_parallel || choice == 2 ? reached : first) && first;
                }};
    }

    std::size_t new_cell() {
        cells.push_back(holding(0));
        return cells.size() - 1;
    }

    std::vector<Buffer<cl_int>> cells;

private:
    Sample leaf(std::size_t cell) {
        const std::size_t choice = engine_() % (wild_ ? 17 : 12);
        const auto value = static_cast<cl_int>(engine_() % 100);
        const std::string message = std::to_string(value);
        if (choice >= 12) {
            const Signal& signal = signals_.at(engine_() % signals_.size());
            const Queue<> shared = shared_.empty() ? Queue<>() : shared_[engine_() % shared_.size()];
            const std::array wild{signal.send(), signal.wait(), shared, shared,
                                  engine_() % 4 == 0 ? spy::failing_command() : shared};
            // Both signals stay within the launch, so that it cannot wait for another.
            return {wild.at(choice - 12).finally(signals_[0].send().repeat(1) * signals_[1].send()), nullptr};
        }
        if (choice < 2) {
            // An argument runs, and fails, whether or not its command is reached.
            return {choice == 0 ? mistake(message) : fixture_.step(cells[cell], mistake(message) + 0).discard(),
                    [=](Model& model, bool reached) {
                        if (reached || choice == 1) {
                            model.errors.insert(message);
                        }
                        return false;
                    }};
        }
        if (choice < 4) {
            return {host([] {}), [](Model&, bool reached) { return reached; }};
        }
        const Queue<cl_int> argument = choice == 4   ? host([value] { return value; })
                                       : choice == 5 ? holding(value).queue().get_value()
                                                     : constant(value);
        return {fixture_.step(cells[cell], argument), [=](Model& model, bool reached) {
                    cl_int& held = model.cells[cell];
                    held = reached ? static_cast<cl_int>(static_cast<cl_uint>(held) * 2 + static_cast<cl_uint>(value))
                                   : held;
                    return reached;
                }};
    }

    const BothJoins& fixture_;
    std::mt19937 engine_;
    bool wild_;
    std::array<Signal, 2> signals_;
    std::vector<Queue<>> shared_;
};

} // namespace

TEST_CASE_METHOD(BothJoins, "property: random graphs with errors give the model's data and errors") {
    for (std::uint32_t seed = 0; seed < 150; ++seed) {
        CAPTURE(seed);
        Sampler sampler(*this, seed, false);
        const Sample sample = sampler.sample(static_cast<int>(1 + seed % 7), sampler.new_cell());
        Model model;
        sample.model(model, true);
        CHECK(errors_of(sample.queue) == std::vector(model.errors.begin(), model.errors.end()));
        for (std::size_t cell = 0; cell < sampler.cells.size(); ++cell) {
            CHECK(sampler.cells[cell].get_value() == model.cells[cell]);
        }
    }
}

TEST_CASE_METHOD(BothJoins, "property: with cancellation, signals, sharing and device failures, none hangs or leaks") {
    const int references = spy::event_references;
    int cancelled = 0;
    for (std::uint32_t seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        Sampler sampler(*this, seed, true);
        const Task<> task = sampler.sample(static_cast<int>(2 + seed % 7), sampler.new_cell()).queue.start();
        if (seed % 2 == 0) {
            std::this_thread::sleep_for(seed * 3us);
            task.cancel();
        }
        cancelled += static_cast<int>(std::ranges::count(errors_of(task), "the task was cancelled"));
        REQUIRE(spy::event_references == references);
    }
    CHECK(cancelled > 0);
}

} // namespace cldoctor::queue::testing
