#include "front/rules/rule.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {

TEST_CASE("catalogue: every finding is explained, and has an id of its own") {
    for (const Rule& rule : catalogue()) {
        CAPTURE(rule.id);
        CHECK(rule.explanation.ends_with('.'));
        CHECK(std::ranges::count(catalogue(), rule.id, &Rule::id) == 1);
    }
}

// scripts/test runs this once all other tests have run.
TEST_CASE("catalogue: every rule fired in a test that looked for its finding", "[.after-all]") {
    Strings never_fired;
    for (const Rule& rule : catalogue()) {
        if (!has_fired(rule.id)) {
            never_fired.push_back(rule.id);
        }
    }
    CHECK(never_fired == Strings{});
}

TEST_CASE("catalogue: the lists in docs/ are those that scripts/docs writes") {
    const Sandbox box;
    REQUIRE(box.shell(shell_word(SOURCE_FOLDER "/scripts/docs") + " . cldoctor").status == 0);
    for (const std::string page : {"findings.md", "probes.md"}) {
        CAPTURE(page);
        const bool current = system::read_start(box.path(page)) == system::read_start(SOURCE_FOLDER "/docs/" + page);
        CHECK(current);
    }
}

TEST_CASE("catalogue: the schema refuses a report that lacks what scripts rely on") {
    CHECK(schema_violations(R"({"schema": 1, "drivers": [], "results": [], "findings": []})").empty());
    CHECK_FALSE(schema_violations(R"({"schema": 1, "drivers": [], "results": []})").empty());
    CHECK_FALSE(schema_violations(R"({"schema": 1, "drivers": [], "findings": [],
        "results": [{"probe": "p", "device": "d", "bits": 64, "status": "fine"}]})")
                    .empty());
}

} // namespace cldoctor::testing
