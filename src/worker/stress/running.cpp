// Runs a random graph beside its model.
//
// Order is proved and not raced for: before a gate is set, all that the model puts after it must still
// be pending. Each command that passes data on has a buffer of its own, and reads only buffers that the
// model says are written by then, so no graph has a data race and a lost dependency changes the data.

#include <set>

#include "worker/stress/ordering.hpp"
#include "worker/stress/random_graph.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t cell_length = StepBuffer::length;
constexpr std::size_t cell_bytes = StepBuffer::bytes;

const CommandKind* kind_named(const std::string& name) {
    const auto found = std::ranges::find(command_kinds(), name, &CommandKind::name);
    return found == command_kinds().end() ? nullptr : &*found;
}

std::string call_of(const GraphStep& step) {
    static const std::map<std::string, std::string> calls{
        {"write", "clEnqueueWriteBuffer"}, {"fill", "clEnqueueFillBuffer"},     {"copy", "clEnqueueCopyBuffer"},
        {"mix", "clEnqueueNDRangeKernel"}, {"read", "clEnqueueReadBuffer"},     {"old-marker", "clEnqueueMarker"},
        {"wait", "clWaitForEvents"},       {"old-barrier", "clEnqueueBarrier"}, {"finish", "clFinish"},
        {"gate", "clSetUserEventStatus"}};
    const CommandKind* const kind = kind_named(step.what);
    return kind != nullptr ? kind->call : calls.contains(step.what) ? calls.at(step.what) : "clSetEventCallback";
}

class GraphRun {
public:
    GraphRun(Session& session, const Graph& graph)
        : session_(session), steps_(graph.steps), graph_(graph), ordering_(graph), states_(steps_.size()) {}

    void run() {
        prepare();
        for (position_ = 0; position_ < steps_.size(); ++position_) {
            take_step();
        }
        while (unset_.any()) {
            open(first_of(unset_));
        }
        flush_all();
        expect_callbacks(false);
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            if (states_[index].event() != nullptr) {
                blame(index);
                expect_completes(session_, states_[index].event);
            }
        }
        for (const auto& [number, queue] : queues_) {
            queue->finish();
        }
        expect_data_and_counts();
    }

private:
    struct State {
        cl::Event event;
        const cl::Buffer* cell = nullptr;
        Words expected; ///< In its cell, or for a read in its host memory.
        std::span<cl_uint> host;
        std::optional<CommandFixture> fixture;
        std::vector<const Counter*> counters;
        cl_int awaited_status = CL_COMPLETE;
    };

    [[nodiscard]] const GraphStep& step() const { return steps_[position_]; }
    void blame(std::size_t index) { session_.blame(call_of(steps_[index])); }

    const cl::Buffer& new_cell(const Words& contents) {
        return session_.keep(cl::Buffer(session_.context(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, cell_bytes,
                                        session_.host(contents).data()));
    }

    /// Whatever blocks or releases an object is done before the first gate exists.
    void prepare() {
        static std::set<std::string> warm;
        source_.expected = noise(cell_length, 90);
        source_.cell = &new_cell(source_.expected);
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            const GraphStep& each = steps_[index];
            const CommandKind* const kind =
                each.what == "marker" || each.what == "barrier" ? nullptr : kind_named(each.what);
            blame(index);
            if (each.has_queue() && !queues_.contains(each.queue)) {
                const bool unordered = std::ranges::count(graph_.out_of_order, each.queue) > 0;
                queues_[each.queue] = unordered ? &session_.out_of_order_queue() : &session_.new_queue();
            }
            if (kind != nullptr) {
                if (warm.insert(each.what).second) {
                    run_unhindered(session_, *kind);
                }
                states_[index].fixture = kind->fixture(session_);
                enqueue(states_[index].fixture->earlier, session_.queue());
                session_.queue().finish();
            } else if (includes({"write", "fill", "copy", "mix"}, each.what)) {
                states_[index].cell = &new_cell(Words(cell_length));
            }
            if (each.what == "mix" && warm.insert(each.what).second) {
                session_.queue().enqueueNDRangeKernel(blend(new_cell(source_.expected), source_, source_),
                                                      cl::NullRange, cell_length);
                session_.queue().finish();
            }
            prepare_finished_events(each.list);
        }
    }

    void prepare_finished_events(const std::vector<int>& list) {
        finished_.resize(std::max(finished_.size(), list.size()));
        const bool releases = std::ranges::count(steps_, "release", &GraphStep::what) > 0;
        for (std::size_t place = 0; place < list.size(); ++place) {
            const bool by_user = list[place] == GraphStep::finished_user_event;
            if (cl::Event& event = finished_[place].at(by_user ? 1 : 0);
                event() == nullptr && (list[place] < 0 || releases)) {
                event = by_user ? finished_user_event(session_) : finished_event(session_, session_.queue());
            }
        }
    }

    cl::Kernel& blend(const cl::Buffer& out, const State& one, const State& other) {
        return session_.kernel(session_.program("basic"), "blend", out, *one.cell, *other.cell,
                               static_cast<cl_uint>(position_));
    }

    /// An entry that names no event, or one that was released, stands for a finished one.
    Events events_of_list(StepSet& listed) {
        Events events;
        for (const int entry : step().list) {
            const auto index = static_cast<std::size_t>(entry);
            if (index < position_ && states_[index].event() != nullptr) {
                listed.set(index);
                events.push_back(states_[index].event);
            } else {
                events.push_back(finished_[events.size()].at(entry == GraphStep::finished_user_event ? 1 : 0));
            }
        }
        return events;
    }

    void take_step() {
        StepSet listed;
        const std::string& what = step().what;
        const Events list = events_of_list(listed);
        ordering_.add(what == "wait" || what == "open" || what == "release" ? StepSet() : listed);
        State& state = states_[position_];
        if (what == "gate") {
            state.event = session_.gate();
            unset_.set(position_);
        } else if (what == "open" && (listed & unset_).any()) {
            open(first_of(listed));
        } else if (what == "release" && listed.any() && steps_[first_of(listed)].has_queue()) {
            states_[first_of(listed)].event = cl::Event();
        } else if (what == "callback" || what == "relay") {
            add_callbacks(list.at(0), listed.any() ? steps_[first_of(listed)].has_queue()
                                                   : step().list[0] != GraphStep::finished_user_event);
        } else if (what == "wait") {
            block_on(ordering_.closure(listed), true, [&] { cl::WaitForEvents(list); });
        } else if (what == "finish") {
            block_on(ordering_.closure(ordering_.commands_of(step().queue)), true, [&] { queue().finish(); });
        } else if (what == "old-barrier") {
            clEnqueueBarrier(queue()());
        } else if (step().has_queue()) {
            add_command(list);
        }
    }

    const cl::CommandQueue& queue() { return *queues_.at(step().queue); }

    void add_callbacks(const cl::Event& event, bool of_command) {
        State& state = states_[position_];
        if (step().what == "relay") {
            state.event = session_.gate();
            state.counters = {
                &session_.count_callbacks(event, CL_COMPLETE, CallbackAction::set_user_event, state.event())};
            return;
        }
        // What a user event's earlier statuses mean, and releasing one in its callback, have probes of their own.
        state.awaited_status = of_command ? step().callback_status() : CL_COMPLETE;
        const auto action =
            static_cast<CallbackAction>(of_command ? step().callback_action() : step().callback_action() % 2);
        if (action == CallbackAction::read_status) {
            // Even in its callback, a handle is valid only while the program holds a reference.
            session_.keep(event);
        }
        for (int copy = 0; copy < step().copies; ++copy) {
            state.counters.push_back(&session_.count_callbacks(event, state.awaited_status, action));
        }
    }

    /// One of the cells that are written before this step, or the constant one.
    const State& input(int choice) const {
        std::vector<const State*> cells;
        for (std::size_t index = 0; index < position_; ++index) {
            if (states_[index].cell != nullptr && (ordering_.before(position_) | known_done_)[index]) {
                cells.push_back(&states_[index]);
            }
        }
        return cells.empty() ? source_ : *cells[static_cast<std::size_t>(choice) % cells.size()];
    }

    /// Also works out the data that the command should leave.
    std::function<void(const EnqueueArguments&)> command_of(State& state) {
        const std::string& what = step().what;
        const State& from = input(step().variant);
        cl_mem in = (*from.cell)();
        cl_mem out = state.cell != nullptr ? (*state.cell)() : nullptr;
        const auto salt = static_cast<cl_uint>(position_);
        if (what == "mix") {
            const State& other = input(step().variant / 7);
            std::ranges::transform(from.expected, other.expected, std::back_inserter(state.expected),
                                   [&](cl_uint one, cl_uint two) { return one * 3 + two + salt; });
            return [kernel = blend(*state.cell, from, other)()](const EnqueueArguments& at) {
                clEnqueueNDRangeKernel(at.queue, kernel, 1, nullptr, &cell_length, nullptr, at.count, at.list,
                                       at.event);
            };
        }
        if (what == "marker" || what == "barrier") {
            const auto call = what == "marker" ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList;
            return [call](const EnqueueArguments& at) { call(at.queue, at.count, at.list, at.event); };
        }
        if (what == "old-marker") {
            return [](const EnqueueArguments& at) { clEnqueueMarker(at.queue, at.event); };
        }
        state.expected = what == "write"  ? noise(cell_length, salt)
                         : what == "fill" ? Words(cell_length, salt + 1)
                                          : from.expected;
        if (what == "copy") {
            return [=](const EnqueueArguments& at) {
                clEnqueueCopyBuffer(at.queue, in, out, 0, 0, cell_bytes, at.count, at.list, at.event);
            };
        }
        state.host = session_.host(what == "read" ? Words(cell_length) : state.expected);
        return [=, host = state.host.data()](const EnqueueArguments& at) {
            if (what == "read") {
                clEnqueueReadBuffer(at.queue, in, at.blocking, 0, cell_bytes, host, at.count, at.list, at.event);
            } else if (what == "write") {
                clEnqueueWriteBuffer(at.queue, out, CL_FALSE, 0, cell_bytes, host, at.count, at.list, at.event);
            } else {
                clEnqueueFillBuffer(at.queue, out, host, sizeof(cl_uint), 0, cell_bytes, at.count, at.list, at.event);
            }
        };
    }

    void add_command(const Events& list) {
        State& state = states_[position_];
        const auto command = state.fixture ? state.fixture->command : command_of(state);
        const auto issue = [&] { state.event = enqueue(command, queue(), list, step().blocking); };
        if (!step().blocking) {
            return issue();
        }
        // A blocking write may return as soon as it has copied the data.
        const bool must_wait = contains(step().what, "read") || contains(step().what, "map");
        block_on(ordering_.before(position_), must_wait, issue);
        state.fixture ? state.fixture->on_return()
                      : expect_data(state.host, state.expected, "the data once a blocking read has returned");
    }

    /// Makes a call that waits for these steps. A driver may make it wait for others too, so every gate is
    /// set first, but for one of its own that another thread sets while it blocks.
    void block_on(const StepSet& awaited, bool must_wait, const std::function<void()>& call) {
        const bool relays =
            std::ranges::any_of(steps_.first(position_), [](const GraphStep& each) { return each.what == "relay"; });
        StepSet late;
        if (!relays && (awaited & unset_).any()) {
            late.set(first_of(awaited & unset_));
        }
        while (unset_ != late) {
            open(first_of(unset_ & ~late));
        }
        flush_all();
        expect_callbacks(true);
        if (late.any()) {
            expect_held();
            session_.open_soon(states_[first_of(late)].event);
            unset_.reset();
        }
        blame(position_);
        call();
        // The gate shows whether the call waited. On NVIDIA's driver the commands' own statuses now and then trail
        // it, which would hide all else; wait-list.finish checks those.
        if (must_wait && late.any()) {
            expect_status(
                states_[first_of(late)].event, CL_COMPLETE,
                fmt::format("for the user event e{} once a call that waits on it has returned", first_of(late)));
        }
        known_done_ |= must_wait ? awaited : StepSet();
    }

    /// Of these steps, the one whose turn comes first.
    [[nodiscard]] std::size_t first_of(const StepSet& among) const {
        std::size_t best = steps_.size();
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            best =
                among[index] && (best == steps_.size() || steps_[index].variant < steps_[best].variant) ? index : best;
        }
        return best;
    }

    void flush_all() {
        for (const auto& [number, queue] : queues_) {
            queue->flush();
        }
    }

    void open(std::size_t gate) {
        expect_held();
        clSetUserEventStatus(states_[gate].event(), CL_COMPLETE);
        unset_.reset(gate);
    }

    void expect_held() {
        flush_all();
        give_time_to({});
        for (std::size_t index = 0; index < std::min(position_, steps_.size()); ++index) {
            const StepSet holding = ordering_.before(index) & unset_;
            if (holding.none()) {
                continue;
            }
            const std::string until = fmt::format("the user event e{} is set", first_of(holding));
            blame(ordering_.culprit(index, unset_));
            if (states_[index].event() != nullptr) {
                expect_still_pending(states_[index].event, until);
            }
            const std::size_t source =
                states_[index].counters.empty() ? 0 : static_cast<std::size_t>(steps_[index].list[0]);
            // With its event released, an early callback and an early command look alike.
            if (states_[index].awaited_status == CL_COMPLETE && states_[source].event() != nullptr) {
                session_.blame("clSetEventCallback");
                expect_calls_so_far(states_[index].counters, 0, "until " + until);
            }
        }
    }

    void expect_callbacks(bool relays_only) {
        session_.blame("clSetEventCallback");
        for (std::size_t index = 0; index < std::min(position_, steps_.size()); ++index) {
            const State& state = states_[index];
            const bool relay = steps_[index].what == "relay";
            for (const Counter* counter : relay || !relays_only ? state.counters : std::vector<const Counter*>{}) {
                expect_called(*counter, state.awaited_status);
                if (relay) {
                    expect_status(state.event, CL_COMPLETE, "for a user event that a callback has set");
                } else if (counter->action == CallbackAction::read_status && state.awaited_status == CL_COMPLETE) {
                    // A query need never show the statuses before that.
                    expect_status_read(*counter, CL_COMPLETE);
                }
            }
        }
    }

    void expect_data_and_counts() {
        std::vector<const Counter*> counters;
        for (std::size_t index = 0; index < steps_.size(); ++index) {
            const State& state = states_[index];
            const std::string what = fmt::format("the data that the model gives for e{}", index);
            blame(index);
            if (state.fixture) {
                state.fixture->check(what);
            } else if (state.cell != nullptr) {
                expect_contents(session_, *state.cell, state.expected, what);
            } else if (steps_[index].what == "read") {
                expect_data(state.host, state.expected, what);
            }
            counters.insert(counters.end(), state.counters.begin(), state.counters.end());
        }
        session_.blame("clSetEventCallback");
        expect_calls_so_far(counters, 1, "in all");
    }

    Session& session_;
    std::span<const GraphStep> steps_;
    const Graph& graph_;
    Ordering ordering_;
    std::vector<State> states_;
    State source_;
    std::map<int, const cl::CommandQueue*> queues_;
    std::vector<std::array<cl::Event, 2>> finished_; ///< For each place in a list, a command's event and a user event.
    std::size_t position_ = 0;
    StepSet unset_;
    StepSet known_done_; ///< What the host has waited for.
};

} // namespace

void run_graph(Session& session, const Graph& graph) { GraphRun(session, graph).run(); }

} // namespace cldoctor
