// Baselines, render and compare.

#include <random>

#include "compare/differences.hpp"
#include "render/render.hpp"
#include "support/drivers.hpp"
#include "json/conversion.hpp"
#include "json/writing.hpp"

namespace cldoctor::testing {
namespace {

const std::string stored_report = SOURCE_FOLDER "/tests/stored/report-1.json";

Strings subjects_with(const Diagnosis& run, Effect effect) {
    Strings subjects;
    for (const Difference& difference : run.report.baseline.value().differences) {
        if (difference.effect == effect) {
            subjects.push_back(difference.subject);
        }
    }
    return subjects;
}

Report with_devices(const std::vector<std::array<std::string, 3>>& devices) {
    Report report;
    Driver& driver = report.drivers.emplace_back();
    driver.id = "gpu";
    for (const auto& [name, address, version] : devices) {
        const std::string id = "gpu/" + std::to_string(driver.devices.size());
        driver.devices.push_back({.id = id,
                                  .name = name,
                                  .driver_version = version,
                                  .properties = {{"CL_DEVICE_PCI_BUS_INFO_KHR", PropertyValue::of_text(address)}}});
        report.results.push_back(
            {.probe = "p", .device = id, .status = address == "bad" ? Status::fail : Status::pass});
    }
    return report;
}

std::size_t count_worse(const Report& before, const Report& after) {
    return Baseline{"", differences_between(before, after, Severity::error)}.count(Effect::worse);
}

} // namespace

TEST_CASE("baseline: only what got worse fails, and what was fixed or is new is listed") {
    const Sandbox box;
    const std::string probes = "--bits 64 --probe 'marker.[mc]*' --probe user-event.set-once ";
    box.add_faulty("driver", "crash-on-mixed-marker");
    REQUIRE(box.run(probes + "-o base.json").status == 1);
    const Diagnosis same = box.run(probes + "--baseline base.json --probe context.create -o r.xml");
    CHECK(same.status == 0);
    CHECK(subjects_with(same, Effect::added) == Strings{"context.create"});
    CHECK_FALSE(contains(system::read_start(box.path("r.xml")), "<failure"));

    box.add_faulty("driver", "user-event-set-twice");
    const Diagnosis changed = box.run(probes + "--baseline base.json --fail-on never -o r.xml");
    CHECK(changed.status == 1);
    CHECK(changed.out.starts_with("Worse than the baseline."));
    CHECK(subjects_with(changed, Effect::worse) == Strings{"user-event.set-once"});
    CHECK(subjects_with(changed, Effect::better) == Strings{"driver-crash", "marker.mixed-wait-list"});
    CHECK(contains(system::read_start(box.path("r.xml")), "<failure"));

    box.add_faulty("driver", "version OpenCL 1.1");
    CHECK(includes(subjects_with(box.run(probes + "--baseline base.json"), Effect::worse), "marker.completes"));
}

TEST_CASE("baseline: a vanished device or a new finding fails, and so does examining nothing") {
    const Sandbox box;
    box.add("pocl", "libpocl.so.2");
    box.add_faulty("other", "");
    REQUIRE(box.run_basics("-o base.json").status == 0);
    box.add("stale", box.path("lib/libgone.so"));
    CHECK(box.run_basics("--baseline base.json").status == 0);
    CHECK(box.run_basics("--baseline base.json --fail-on warning").status == 1);
    fs::remove(box.path("vendors/other.icd"));
    CHECK(subjects_with(box.run_basics("--baseline base.json"), Effect::worse) == Strings{"device"});
    CHECK(box.run_basics("--baseline base.json --device pocl/0").status == 0);
    REQUIRE(box.run_basics("--device absent -o base.json").status == 1);
    CHECK(box.run_basics("--device absent --baseline base.json").status == 1);
}

TEST_CASE("baseline: one against which nothing could be worse is refused") {
    const Sandbox box;
    (void)box.run_basics("-o none.json");
    box.add("pocl", "libpocl.so.2");
    (void)box.run_basics("-o base.json");
    const Outcome empty = box.shell("cldoctor --baseline none.json");
    CHECK(empty.status == 2);
    CHECK(contains(empty.err, "it has no device"));
    const Outcome partial = box.shell("jq '.interrupted = true' base.json > cut.json; cldoctor --baseline cut.json");
    CHECK(partial.status == 2);
    CHECK(contains(partial.err, "was interrupted"));
    CHECK(contains(box.shell("cldoctor compare base.json none.json").out, "differences: 1 device gone.\n"));
}

TEST_CASE("saved reports: values from a later release are passed over, and UTF-16 is named") {
    const Sandbox box;
    const std::string later =
        R"(.results[0].status = "flaky" | .results[0].tier = "nightly" | .findings[0].blame = "firmware")";
    const Outcome shown =
        box.shell("jq '" + later + "' " + stored_report + " > later.json; cldoctor render later.json --format json");
    REQUIRE(shown.status == 0);
    CHECK(parse_report(shown.out).results.at(0).status == Status::skipped);
    CHECK(parse_report(shown.out).findings.at(0).blame == Blame::undetermined);
    const Outcome wide = box.shell("iconv -t UTF-16 " + stored_report + " > wide.json; cldoctor render wide.json");
    CHECK(wide.status == 2);
    CHECK(contains(wide.err, "UTF-16"));
}

TEST_CASE("baseline: devices are matched by what they are") {
    const Report before = with_devices({{"A", "bad", "1"}, {"A", "02", "1"}, {"B", "03", "1"}});
    CHECK(count_worse(before, with_devices({{"B", "03", "1"}, {"A", "02", "1"}, {"A", "bad", "1"}})) == 0);
    CHECK(count_worse(before, with_devices({{"B2", "03", "2"}, {"A2", "02", "2"}, {"A2", "bad", "2"}})) == 0);
    CHECK(count_worse(before, with_devices({{"A", "bad", "1"}, {"A", "02", "1"}, {"C", "03", "1"}})) == 1);
}

TEST_CASE("compare: real PoCL 3.1 and 7.1, which is no worse as a baseline either") {
    Sandbox box;
    const std::string probes = "--bits 64 --probe 'callback.rel*' --probe 'marker.c*' ";
    box.add("PoCL 7.1", "libpocl.so.2");
    (void)box.run(probes + "-o old.json");
    if (!real_driver("PoCL 7.1").add_to(box)) {
        return;
    }
    CHECK(box.run(probes + "--baseline old.json --fail-on warning -o new.json").status == 0);
    const Outcome compared = box.shell("cldoctor compare old.json new.json -o c.md -o c.json");
    INFO(compared.out);
    CHECK(compared.status == 0);
    CHECK(split(compared.out, "\n").size() < 40);
    for (const char* part : {"0 results worse, 1 result fixed", "3.1+debian -> 7.1", "callback.releases-its-user-event",
                             "crash -> pass", "Properties"}) {
        CHECK(contains(compared.out, part));
    }
    CHECK(contains(system::read_start(box.path("c.md")), "| callback.releases-its-user-event | crash -&gt; pass |"));
    CHECK(box.shell("cldoctor compare old.json old.json -q").out == "The two reports do not differ.\n");
    CHECK(box.shell("cldoctor compare old.json").status == 2);
}

TEST_CASE("compare: many reports give groups of like machines, and the outlier") {
    const Sandbox box;
    for (int node = 0; node < 12; ++node) {
        const std::string address = node == 7 ? "bad" : std::to_string(node);
        box.write("n" + std::to_string(node + 10) + ".json",
                  json_text(with_devices({{"A", address, node < 3 ? "1" : "2"}})));
    }
    const Outcome text = box.shell("cldoctor compare n*.json -o groups.json");
    const auto groups = from_json_value<Comparison>(Json::parse(system::read_start(box.path("groups.json")))).groups;
    REQUIRE(groups.size() == 3);
    CHECK(groups[0].files.size() == 8);
    CHECK(groups[1].differences.at(0).subject == "driver version");
    CHECK(contains(text.out, "1 report, an outlier: n17.json"));
    CHECK(contains(text.out, "pass -> fail"));
}

TEST_CASE("render: a stored report of schema 1 opens whole") {
    const Sandbox box;
    const Outcome run =
        box.shell("cldoctor render " + stored_report + " -o r.json -o r.md -o r.html -o r.xml -o r.txt -o r.zip");
    REQUIRE(run.status == 0);
    const auto again = nlohmann::json::parse(system::read_start(box.path("r.json")));
    for (const auto& change : nlohmann::json::diff(nlohmann::json::parse(system::read_start(stored_report)), again)) {
        CHECK(change["op"] == "add");
    }
    CHECK(contains(system::read_start(box.path("r.txt")), "clEnqueueMarkerWithWaitList"));
}

TEST_CASE("render: a report that an editor or a later release has touched reads the same") {
    const Sandbox box;
    const std::string clean = box.shell("cldoctor render -v " + stored_report).out;
    CHECK(box.shell("{ printf '\\357\\273\\277'; sed 's/$/\\r/' " + stored_report +
                    "; } > saved.json; cldoctor render -v saved.json")
              .out == clean);
    CHECK(box.shell("jq '.later = [1] | .findings[0].later = {}' " + stored_report + " | cldoctor render -v /dev/stdin")
              .out == clean);
    box.write("least.json",
              R"({"schema": 1, "drivers": [{"id": "d", "bits": 64, "devices": [{"id": "d/0"}]}], "findings": [],
                                "results": [{"probe": "p", "device": "d/0", "bits": 64, "status": "crash"}]})");
    CHECK(box.shell("cldoctor render least.json -o r.zip -o r.xml && cldoctor compare least.json saved.json").status ==
          0);
}

TEST_CASE("render: a file that cannot be read is named with the cause, and nothing is written") {
    const auto [making, cause] = GENERATE(table<std::string, std::string>({
        {"head -c 3000 $R > f.json", "is truncated"},
        {"echo 'Number of platforms 0' > f.json", "is not a report"},
        {"echo '{\"name\": 1}' > f.json", "is not a cldoctor report"},
        {"jq '.schema = 2' $R > f.json", "has schema 2"},
        {"jq '.results[0].status = 5' $R > f.json", "is damaged: results: status"},
        {"head -c 200000 /dev/zero | tr '\\0' '[' > f.json", "is nested more than 32"},
        {"ln -s /dev/zero f.json", "is larger than 64 MiB"},
        {"touch f.json", "is empty"},
        {"mkdir f.json", "cannot be read: Is a directory"},
        {"true", "cannot be read: No such file"},
    }));
    const Sandbox box;
    REQUIRE(box.shell("R=" + stored_report + "; " + making).status == 0);
    for (const std::string& command :
         Strings{"render f.json", "--baseline f.json", "compare f.json " + stored_report}) {
        const Outcome run = box.shell("cldoctor " + command + " -o out.md");
        CHECK(run.status == 2);
        CHECK(contains(run.err, "f.json " + cause));
        CHECK_FALSE(system::path_exists(box.path("out.md")));
    }
}

TEST_CASE("render: a report with any value changed is refused or rendered, and nothing else") {
    const Json whole = Json::parse(system::read_start(stored_report));
    const Report original = parse_report(whole.dump());
    const auto flat = nlohmann::json(whole).flatten();
    const std::vector<Json> values{nullptr, -1, 1e300, "", "x", Json::array(), Json::object(), 4'000'000'000U};
    std::mt19937 engine(3); // NOLINT(cert-msc51-cpp): the same cases each time
    int rendered = 0;
    for (int round = 0; round < 120; ++round) {
        Json changed = whole;
        Json::json_pointer place(std::next(flat.begin(), static_cast<std::ptrdiff_t>(engine() % flat.size())).key());
        changed[engine() % 3 == 0 ? place.parent_pointer() : place] = values[engine() % values.size()];
        CAPTURE(place.to_string());
        try {
            const Report report = parse_report(changed.dump());
            CHECK_FALSE(render_bundle(report, {.verbose = true}).empty());
            CHECK_FALSE(render_junit(report, {}).empty());
            differences_between(original, report, {});
            ++rendered;
        } catch (const UnreadableReport& refusal) {
            CHECK(std::string(refusal.what()).size() > 8);
        }
    }
    CHECK(rendered > 20);
}

} // namespace cldoctor::testing
