// Signals, errors and cancellation.

#include "fixture.hpp"

namespace cldoctor::queue::testing {
namespace {

using Messages = std::vector<std::string>;

const std::string device_failure = "a command on the device failed with OpenCL error -5 (CL_OUT_OF_RESOURCES)";
const std::string cancellation = "the task was cancelled";

} // namespace

TEST_CASE_METHOD(BothJoins, "signals: within a launch, and between launches") {
    const Signal ready("ready");
    const Buffer<cl_int> buffer = holding(0);
    const auto handover = (ready.wait() + step(buffer, 2)) * (step(buffer, 1) + ready.send());
    handover.repeat(2).run();
    CHECK(buffer.get_value() == 20);
    const Task<cl_int> waiting = (ready.wait() + buffer.queue().get_value()).start();
    handover.run();
    CHECK_FALSE(waiting.wait_for(5ms));
    (buffer.queue().fill(3) + ready.send()).run();
    CHECK(waiting.result() == 3);
    ready.send().run();
    CHECK(errors_of(ready.wait()).empty());
}

TEST_CASE_METHOD(BothJoins, "signals: all of and any of") {
    const Signal one("one");
    const Signal two("two");
    const Task<> both = wait_for_all({one, two}).start();
    two.send().run();
    CHECK_FALSE(both.wait_for(5ms));
    CHECK(wait_for_any({one, two}).run() == 1);
    (one.send() * two.send()).run();
    CHECK(errors_of(both).empty());
    const auto stopped = (mistake("no") + one.send()).recover([](const Failure&) {});
    CHECK((stopped * (step(holding(0), 1) + two.send()) * wait_for_any({one, two})).run() == 1);
    CHECK(refuses([] { wait_for_all({}); }, "at least one"));
    CHECK(refuses([&] { wait_for_any({one, one}); }, "twice"));
}

TEST_CASE_METHOD(BothJoins, "signals: a wait that can never end fails") {
    const Signal ready("ready");
    const std::string broken = "the work that was to send the signal \"ready\" was stopped";
    CHECK(errors_of((mistake("early") + ready.send()) * ready.wait()) == Messages{"early", broken});
    const Task<> other = ready.wait().start();
    CHECK(errors_of(mistake("early") + ready.send()) == Messages{"early"});
    CHECK(errors_of(other) == Messages{broken});
    CHECK(errors_of(ready.send() + ready.wait() + ready.wait()) ==
          Messages{"wait(ready) has no send left to wait for"});
}

TEST_CASE_METHOD(BothJoins, "errors: dependants are cancelled, siblings go on, and all reach the caller") {
    const Buffer<cl_int> stopped = holding(0);
    const Buffer<cl_int> sibling = holding(0);
    const auto bad_argument = mistake("argument") + 1;
    CHECK(errors_of((step(stopped, 1) + mistake("one") + step(stopped, bad_argument)) *
                        (step(sibling, 1) + host([] {}) + step(sibling, 2)) * mistake("two") +
                    step(sibling, 9) + mistake("never")) == Messages{"argument", "one", "two"});
    CHECK(stopped.get_value() == 1);
    CHECK(sibling.get_value() == 4);
    CHECK(errors_of(host([] { throw 1; })) == Messages{"an exception that is no std::exception"});
}

TEST_CASE_METHOD(BothJoins, "errors: catch covers its own queue only") {
    const auto count = [](const Failure& failure) {
        return failure.find<std::logic_error>() ? failure.errors().size() : 0;
    };
    const Queue<std::size_t> two_errors = mistake("a") * mistake("b") + std::size_t{9};
    CHECK(two_errors.recover(count).run() == 2);
    CHECK(constant(std::size_t{9}).recover(count).run() == 9);
    CHECK(errors_of(mistake("before") + two_errors.recover(count)) == Messages{"before"});
    CHECK(errors_of(two_errors.discard().recover([](const Failure& failure) { throw failure; })) == Messages{"a", "b"});
    CHECK(errors_of(two_errors.discard().recover([](const Failure&) { throw Error("other"); })) == Messages{"other"});
}

TEST_CASE_METHOD(BothJoins, "errors: finally runs whenever its queue was reached") {
    const Buffer<cl_int> buffer = holding(0);
    CHECK((step(buffer, 1) + 5).finally(step(buffer, 2)).run() == 5);
    CHECK(errors_of((step(buffer, 1) + mistake("body")).finally(step(buffer, 2) + mistake("clean-up"))) ==
          Messages{"body", "clean-up"});
    CHECK(errors_of(mistake("before") + Queue<>().finally(step(buffer, 3))) == Messages{"before"});
    CHECK(buffer.get_value() == 20);
}

TEST_CASE_METHOD(BothJoins, "errors: a command that fails on the device stops host code, and can be caught") {
    const Buffer<cl_int> buffer = holding(0);
    spy::callbacks_lost = true;
    const auto caught = [](const Failure& failure) { return failure.find<DeviceError>().value().code(); };
    CHECK((spy::failing_command() + mistake("never") + 0).recover(caught).run() == CL_OUT_OF_RESOURCES);
    CHECK(errors_of(spy::failing_command() + spy::stuck_command() + Queue<>().recover([](const Failure&) {})) ==
          Messages{device_failure});
    CHECK(errors_of(spy::failing_command() * (step(buffer, 1) + host([] {}) + step(buffer, 2))) ==
          Messages{device_failure});
    CHECK(buffer.get_value() == 4);
}

TEST_CASE_METHOD(BothJoins, "errors: a join that the driver refuses leaks nothing") {
    const auto fork = step(holding(0), 1) * step(holding(0), 1) * host([] {});
    spy::joins_refused = true;
    const Messages errors = errors_of(fork + mistake("never"));
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].ends_with("failed with OpenCL error -6 (CL_OUT_OF_HOST_MEMORY)"));
}

TEST_CASE_METHOD(BothJoins, "cancelling: nothing more begins but the clean-up, and no handler hides it") {
    const Buffer<cl_int> buffer = holding(0);
    ThreadBarrier begun(2);
    ThreadBarrier cancelled(2);
    const auto slow = host([&] { begun.attend() && cancelled.attend(); });
    const auto body = (step(buffer, 1) + slow + step(buffer, 9)) * Signal().wait();
    const Task<> task = body.recover([](const Failure&) {}).finally(step(buffer, 2)).start();
    begun.attend();
    task.cancel();
    cancelled.attend();
    CHECK(errors_of(task) == Messages{cancellation});
    CHECK(buffer.get_value() == 4);
}

} // namespace cldoctor::queue::testing
