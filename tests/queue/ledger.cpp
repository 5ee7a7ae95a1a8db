#include <random>

#include "fixture.hpp"

namespace cldoctor::queue::testing {
namespace {

std::string text_of(const History& history) {
    std::string text;
    for (const std::string& line : history_lines(history)) {
        text += line + "\n";
    }
    return text;
}

} // namespace

TEST_CASE_METHOD(BothJoins, "ledger: a history names the node, what it waited on, and each change") {
    const Buffer<cl_int> buffer(4);
    (buffer.queue().write(Ints(4)) + step(buffer, 1) * host([] {}).named("log")).run();
    const std::vector<History> histories = ledger->histories();
    REQUIRE(histories.size() == 4);
    const std::string text = text_of(histories[1]);
    INFO(text);
    CHECK(text.starts_with("event 2  kernel \"advance\" in (write + advance * log)\n"));
    for (const char* part : {"created   enqueued, waiting on [1]", "retained  join of 2 branches", "complete",
                             "released  join finished"}) {
        CHECK(text.find(part) != std::string::npos);
    }
    CHECK(histories[1].entries.front().driver_count.value() >= 1);
    CHECK(histories[1].entries.back().count == 0);
    CHECK(histories[3].waits_on == std::vector<std::uint32_t>{2, 3});
    const std::uint64_t entries = ledger->entry_count();
    step(buffer, 1).run(context.with_ledger(nullptr));
    CHECK(ledger->entry_count() == entries);
}

TEST_CASE_METHOD(BothJoins, "ledger: a planted leak, over-release, use after release and unset user event") {
    const auto own = std::make_shared<Ledger>();
    const Buffer<cl_int> buffer(1);
    cl_event event = nullptr;
    const auto planting = [&](bool leaks) {
        return command("plant", [&, leaks](const Slot& slot) {
            REQUIRE(slot.wait_count == 1);
            event = slot.wait_list[0];
            if (leaks) {
                own->retained(event, {own->text("and forgotten")});
            }
        });
    };
    const int planted = GENERATE(range(0, 5));
    const auto misuse = static_cast<Misuse>(planted);
    (buffer.queue().write(1) + planting(misuse == Misuse::leak)).run(context.with_ledger(own));
    if (misuse == Misuse::over_release) {
        CHECK(own->released(event, {}) == misuse);
    } else if (misuse == Misuse::use_after_release) {
        CHECK(own->used(event, {}) == misuse);
    } else if (misuse == Misuse::never_set) {
        const cl::UserEvent gate(context.native());
        own->created(gate(), {.must_be_set = true}, {});
        own->released(gate(), {});
    }
    const std::vector<History> misused = own->audit();
    REQUIRE(misused.size() == (misuse == Misuse::none ? 0 : 1));
    CHECK(std::ranges::all_of(misused, [&](const History& history) { return history.misuse == misuse; }));
}

TEST_CASE("ledger: references are counted even when there is no room for a history") {
    Ledger ledger(Ledger::least_bytes);
    const std::vector<int> objects(2000);
    for (const int& object : objects) {
        ledger.created(&object, {}, {});
        ledger.retained(&object, {});
    }
    REQUIRE(ledger.histories().size() < objects.size());
    for (const int* object : {&objects.front(), &objects.back()}) {
        for (const int left : {2, 1, 0}) {
            CHECK(ledger.references(object) == left);
            ledger.released(object, {});
        }
        CHECK(ledger.references(object) == 0);
    }
}

TEST_CASE("ledger: a reused handle starts a new life, and a full ledger keeps what is held") {
    std::vector<std::uint64_t> memory(Ledger::least_bytes / 8);
    const auto bytes = std::as_writable_bytes(std::span(memory));
    Ledger ledger(bytes);
    const int kept = 0;
    const int reused = 0;
    ledger.created(&kept, {.subject = ledger.text("kept")}, {});
    ledger.retained(&kept, {});
    for (int round = 0; round < 5000; ++round) {
        ledger.created(&reused, {}, {});
        REQUIRE(ledger.released(&reused, {}) == Misuse::none);
    }
    const std::vector<History> histories = Ledger::read(bytes);
    CHECK(histories.front().subject == "kept");
    CHECK(histories.front().count == 2);
    CHECK(histories.front().entries_omitted == 1);
    CHECK(histories.back().id == 5001);
    CHECK(ledger.audit().size() == 1);

    std::mt19937_64 engine(2); // NOLINT(cert-msc51-cpp): the same cases each time
    for (int round = 0; round < 40; ++round) {
        for (int word = 0; word < 300; ++word) {
            memory[engine() % (round % 2 == 0 ? memory.size() : 4)] = engine();
        }
        for (const History& history : Ledger::read(bytes)) {
            REQUIRE(history_lines(history).size() >= 3);
        }
    }
}

} // namespace cldoctor::queue::testing
