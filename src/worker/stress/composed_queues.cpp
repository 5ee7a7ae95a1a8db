// Random composed queues, run by the queue library and held to the model.

#include <numeric>

#include "cldoctor/queue.hpp"
#include "opencl/errors.hpp"
#include "protocol/composed/model.hpp"
#include "system/watched.hpp"
#include "worker/stress/call_log.hpp"
#include "worker/stress/random_graph.hpp"
#include "worker/vocabulary.hpp"

namespace cldoctor::composed {
namespace {

using Part = queue::Queue<cl_uint>;
using CellBuffer = queue::Buffer<cl_uint>;

constexpr std::size_t cell_words = Cell().size();

/// What all the queues of one worker use.
struct SharedObjects {
    explicit SharedObjects(Session& session)
        : context(session.context(), cl::Device(session.device(), true)), blend([&] {
              const queue::Program program(context, session.program("basic"));
              const ErrorsAllowed to_tell_argument_types;
              return program["blend"];
          }()) {
        for (int number = 0; number <= constant_cell; ++number) {
            spots[(*cells.emplace_back(cell_words).native(context))()] = number;
        }
        // Drivers compile at the first launch, which would look like a stall.
        const cl::Buffer& scratch = session.buffer(Words(cell_words));
        session.launch(session.kernel(session.program("basic"), "blend", scratch, scratch, scratch, cl_uint{0}),
                       cell_words);
        session.queue().finish();
    }

    [[nodiscard]] const CellBuffer& cell(int number) const { return cells.at(static_cast<std::size_t>(number)); }
    [[nodiscard]] const cl::Buffer& native(int number) const { return *cell(number).native(context); }

    queue::Context context;
    queue::Kernel blend;
    std::vector<CellBuffer> cells;
    std::map<cl_mem, Spot> spots;
};

/// One launch of one queue.
class QueueRun {
public:
    QueueRun(Session& session, const SharedObjects& shared, const Graph& graph)
        : session_(session), shared_(shared), graph_(graph), inputs_(inputs_of(graph)) {}

    void run() {
        for (const int number : cells_in_use()) {
            session_.queue().enqueueWriteBuffer(shared_.native(number), CL_TRUE, 0, sizeof(Cell),
                                                first_contents(number).data());
        }
        session_.queue().finish();
        session_.blame("");
        seam::note(Entry::expect_unrecorded, {});
        const Part whole = build(graph_.root());
        const std::shared_ptr<Ledger> ledger = ProbeMonitor::current().open_ledger();
        const queue::Join join = graph_.join == "marker" ? queue::Join::marker : queue::Join::callbacks;
        log_.open(shared_.spots);
        const queue::Task<cl_uint> task = whole.start(shared_.context.with_join(join).with_ledger(ledger), bindings_);
        task_ = &task;
        has_task_.raise_to(true);
        supervise(task);
        log_.expect_held();
        const Expectation expected = expectation_for(graph_, log_.close());
        gates_.clear();
        if (const std::size_t misused = ledger->audit().size(); misused > 0) {
            ProbeMonitor::current().fail(Fault::unbalanced_ledger, "the ledger to balance",
                                         counted(misused, "event") + " out of balance");
        }
        judge(task, expected);
    }

private:
    [[nodiscard]] std::set<int> cells_in_use() const {
        std::set<int> numbers{constant_cell};
        for (int position = 0; position <= graph_.root(); ++position) {
            if (writes_cell(graph_.step(position))) {
                numbers.insert(position);
            }
        }
        return numbers;
    }

    /// A copy that also waits for a gate, which is opened only once the launch can get no further.
    [[nodiscard]] queue::Queue<> held_copy(cl_mem from, cl_mem to) {
        return queue::command("held", [this, from, to](const queue::Slot& slot) {
            const cl::UserEvent gate(slot.context.native());
            std::vector<cl_event> list(slot.wait_list, slot.wait_list + slot.wait_count);
            list.push_back(gate());
            std::unique_lock lock(mutex_);
            gates_.push_back(gate);
            lock.unlock();
            clEnqueueCopyBuffer(slot.queue, from, to, 0, 0, sizeof(Cell), static_cast<cl_uint>(list.size()),
                                list.data(), slot.event);
        });
    }

    Part host_code(int position) {
        return queue::host([this, position] {
            const GraphStep& step = graph_.step(position);
            if (step.what == "cancel") {
                has_task_.wait_for(true);
                task_->cancel();
            }
            log_.note_host_code(position);
            return step.what == "error" ? throw queue::Error(graph_.name_of_step(position))
                                        : static_cast<cl_uint>(step.variant);
        });
    }

    Part leaf(int position, bool is_argument = false) {
        const GraphStep& step = graph_.step(position);
        const auto value = static_cast<cl_uint>(step.variant);
        const int from = inputs_.at(static_cast<std::size_t>(position));
        const CellBuffer& own = shared_.cell(position);
        const CellBuffer& input = shared_.cell(from);
        if (step.what == "kernel" || step.what == "launch") {
            const Part operand = step.what == "launch" ? leaf(step.list.at(0), true) : Part(value);
            return shared_.blend.queue().launch(cell_words, own, own, input, operand) + value;
        }
        if (writes_cell(step)) {
            Words counting(cell_words);
            std::iota(counting.begin(), counting.end(), value);
            return (step.what == "fill"    ? own.queue().fill(value).discard()
                    : step.what == "write" ? own.queue().write(counting).discard()
                    : step.what == "copy"  ? input.queue().copy_to(own).discard()
                                           : held_copy(shared_.native(from)(), shared_.native(position)())) +
                   value;
        }
        if (step.what == "get") {
            const Part read = input.queue().get_value(static_cast<std::size_t>(position));
            return is_argument ? read : read.observe([this, position](cl_uint seen) {
                log_.note_host_code(position + second_deed);
                const std::lock_guard lock(mutex_);
                values_read_[position].push_back(seen);
            });
        }
        if (step.what == "parameter") {
            const queue::Parameter<cl_uint> parameter(graph_.name_of_step(position), value + 1);
            bindings_.push_back(parameter.bind(value));
            return Part(parameter.node());
        }
        return step.what == "constant" ? Part(value) : host_code(position);
    }

    Part signalled(int position, const Part& first, const Part& second) {
        const auto mark = [this](Spot spot) { return queue::host([this, spot] { log_.note_host_code(spot); }); };
        const std::vector<queue::Signal> both{queue::Signal(graph_.name_of_step(position)),
                                              queue::Signal(graph_.name_of_step(position))};
        const std::array waits{both[1].wait(), queue::wait_for_all(both), queue::wait_for_any(both).discard()};
        return (first + both[0].send() + both[1].send() + mark(position)) *
               (waits.at(static_cast<std::size_t>(graph_.step(position).variant) % waits.size()) +
                mark(position + second_deed) + second);
    }

    Part build(int position) {
        const GraphStep& step = graph_.step(position);
        if (step.list.empty() || step.what == "launch") {
            return leaf(position);
        }
        std::vector<Part> parts;
        parts.reserve(step.list.size());
        for (const int part : step.list) {
            parts.push_back(build(part));
        }
        const Part& first = parts.front();
        const Part& last = parts.back();
        const auto value = static_cast<cl_uint>(step.variant);
        const auto noting = [this, position](cl_uint result) {
            log_.note_host_code(position);
            return result;
        };
        const auto fold = [noting](const std::vector<cl_uint>& results) {
            return noting(std::accumulate(results.begin(), results.end(), cl_uint{0}, combined));
        };
        const std::map<std::string, std::function<Part()>> forms{
            {"+", [&] { return parts.size() == 2 ? first + last : queue::sequence(parts); }},
            {"*", [&] { return parts.size() == 2 ? first * last : queue::parallel(parts); }},
            {"sequence_with", [&] { return queue::sequence_with(fold, parts); }},
            {"parallel_with", [&] { return queue::parallel_with(fold, parts); }},
            {"then", [&] { return first.then(last); }},
            {"finally", [&] { return first.finally(last); }},
            {"signal", [&] { return signalled(position, first, last); }},
            {"share", [&, shared = first.share()] { return (shared + last) * shared; }},
            {"repeat", [&] { return first.repeat(times_of(step)); }},
            {"recover", [&] { return first.recover([=](const queue::Failure&) { return noting(value); }); }},
            {"convert", [&] { return first.convert([=](cl_uint result) { return noting(combined(result, value)); }); }},
            {"observe", [&] { return first.observe(noting); }},
            {"named", [&] { return first.named(graph_.name_of_step(position)); }},
            {"cast", [&] { return queue::AnyQueue(first).cast<cl_uint>(); }},
            {"discard", [&] { return first.discard() + value; }}};
        return forms.at(step.what)();
    }

    /// Opens one gate whenever the launch has been quiet for long enough that a command which is wrongly let go would
    /// have finished. A thread that is stuck in a call is left for the harness to find.
    void supervise(const queue::Task<cl_uint>& task) {
        const ProbeMonitor& monitor = ProbeMonitor::current();
        const double pause = monitor.job().patience / 100 + (monitor.pace().is_slow() ? monitor.pace().command : 0);
        std::size_t seen = 0;
        std::size_t opened = 0;
        for (double idle = 0; !task.wait_for(std::chrono::duration<double>(pause));) {
            std::unique_lock lock(mutex_);
            const std::size_t closed = gates_.size() - opened;
            if (const std::size_t now = log_.size(); std::exchange(seen, now) != now) {
                idle = 0;
                seam::note_progress();
            } else if (closed > 0) {
                std::swap(gates_[opened], gates_[opened + (graph_.seed + opened) % closed]);
                cl_event gate = gates_[opened++]();
                lock.unlock();
                log_.expect_held();
                clSetUserEventStatus(gate, CL_COMPLETE);
            } else if (!read_record(seam::record()).in_progress) {
                lock.unlock();
                seam::note_progress();
                idle += pause;
                if (idle > monitor.patience()) {
                    log_.fail_as_stalled(monitor.patience());
                }
            }
        }
    }

    static void expect_of_library(bool holds, const std::string& expected, const std::string& actual) {
        if (!holds) {
            ProbeMonitor::current().fail(Fault::queue_library, expected, actual);
        }
    }

    /// Without the errors that a cancellation may or may not bring.
    static std::multiset<std::string> errors_of(const queue::Failure& failure, const Expectation& expected) {
        if (const auto refusal = failure.find<queue::DeviceError>()) {
            ProbeMonitor::current().fail(is_lack_of_resources(refusal->code()) ? Fault::out_of_resources
                                                                               : Fault::wrong_result,
                                         "every command to complete", refusal->what());
        }
        const bool says_cancelled = failure.find<queue::Cancelled>().has_value();
        expect_of_library(says_cancelled ? expected.cancelled : !expected.stopped,
                          says_cancelled ? "no cancellation" : "the cancellation among the errors", failure.what());
        std::multiset<std::string> errors;
        for (const std::exception_ptr& error : failure.errors()) {
            try {
                std::rethrow_exception(error);
            } catch (const queue::BrokenSignal& broken) {
                if (!expected.cancelled) {
                    errors.insert(split(std::string(broken.what()) + "\"?\"", "\"").at(1));
                }
            } catch (const queue::Cancelled&) {
                continue;
            } catch (const std::exception& planted) {
                errors.insert(planted.what());
            }
        }
        return errors;
    }

    /// Which steps ran, and in what order they were asked for, is the library's doing. Given that, the data are the
    /// driver's.
    void judge(const queue::Task<cl_uint>& task, const Expectation& expected) {
        std::optional<cl_uint> value;
        std::multiset<std::string> errors;
        try {
            value = task.result();
        } catch (const queue::Failure& failure) {
            errors = errors_of(failure, expected);
        }
        expect_of_library(expected.breach.empty(), "the recorded calls to keep the queue's order", expected.breach);
        const auto in_words = [](const std::multiset<std::string>& names) {
            return names.empty() ? "no error" : "the errors of " + join({names.begin(), names.end()}, ", ");
        };
        expect_of_library(errors == expected.errors, in_words(expected.errors), in_words(errors));
        const auto by_calls = [&](const char* what, int step) {
            return fmt::format("the {} of {} in the order that the recorded calls ask for", what,
                               graph_.name_of_step(step));
        };
        for (const auto& [step, values] : expected.values_read) {
            expect_data(std::span(values_read_.at(step)), values, by_calls("values", step));
        }
        for (const int number : cells_in_use()) {
            const auto written = expected.cells.find(number);
            const Cell contents = written != expected.cells.end() ? written->second : first_contents(number);
            expect_contents(session_, shared_.native(number), Words(contents.begin(), contents.end()),
                            number == constant_cell ? "a buffer that is only read to stay as it was"
                                                    : by_calls("data", number));
        }
        const auto result = [](std::optional<cl_uint> number) {
            return number ? std::to_string(*number) : "a failure";
        };
        expect_of_library(value == expected.value, "the queue to yield " + result(expected.value), result(value));
    }

    Session& session_;
    const SharedObjects& shared_;
    const Graph& graph_;
    std::vector<int> inputs_;
    CallLog& log_ = CallLog::instance();
    queue::Bindings bindings_;
    const queue::Task<cl_uint>* task_ = nullptr;
    system::Watched<bool> has_task_;
    std::mutex mutex_;
    std::vector<cl::UserEvent> gates_; ///< The open ones first.
    std::map<int, Words> values_read_;
};

} // namespace

PROBE(random_queues_probe,
      "Random composed queues, with host errors and cancellation, keep the order and the data of a model", since(1, 1),
      composite(), tier(Tier::full), phase(Phase::last), tests("clEnqueueNDRangeKernel"), rule("Execution Model"),
      affects("programs that order work as this queue does", "Order those steps with clFinish instead.")) {
    for (const BasicStep step :
         {BasicStep::buffer, BasicStep::event, BasicStep::user_event, BasicStep::pending_status}) {
        session.rely_on(step);
    }
    const bool has_markers = session.at_least(1, 2) && !session.is_broken(BasicStep::marker_join);
    if (!has_markers) {
        session.rely_on(BasicStep::callback_join);
    }
    const SharedObjects shared(session);
    const auto make = [&](std::uint32_t seed) {
        Graph graph = random_queue(seed);
        const bool by_marker = has_markers && (seed % 2 == 0 || session.is_broken(BasicStep::callback_join));
        graph.join = by_marker ? "marker" : "callbacks";
        return graph;
    };
    run_each_graph(session, make, [&](Session& own, const Graph& graph) { QueueRun(own, shared, graph).run(); });
}

} // namespace cldoctor::composed
