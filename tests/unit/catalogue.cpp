#include "diagnose/rule.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {

TEST_CASE("catalogue: every finding is explained, and named by a test") {
    std::string tests;
    for (const std::string& file : system::paths_matching(SOURCE_FOLDER "/tests/{unit,e2e}/*.cpp")) {
        tests += system::read_start(file);
    }
    for (const Rule& rule : catalogue()) {
        CAPTURE(rule.id);
        CHECK(rule.explanation.ends_with('.'));
        CHECK(contains(tests, '"' + rule.id + '"'));
        CHECK(std::ranges::count(catalogue(), rule.id, &Rule::id) == 1);
    }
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
