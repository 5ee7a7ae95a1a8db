// Seeded property tests of the readers of bundles and reports, under a cap on memory.

#include <random>

#include <sys/resource.h>
#include <unistd.h>

#include "front/judging/bundle.hpp"
#include "front/judging/variants.hpp"
#include "render/render.hpp"
#include "render/zip.hpp"
#include "support/sandbox.hpp"
#include "system/archive.hpp"
#include "json/conversion.hpp"

namespace cldoctor::testing {
namespace {

const std::string bundle_with_records = SOURCE_FOLDER "/tests/stored/bundle-1-checksums.zip";
const std::string report_to_damage = SOURCE_FOLDER "/tests/stored/report-1.json";

/// While it lives, this process can map only 256 MiB more.
class MemoryCap {
public:
    MemoryCap() {
        REQUIRE(getrlimit(RLIMIT_AS, &before_) == 0);
        const rlim_t mapped =
            std::stoull(system::read_start("/proc/self/statm", 64)) * static_cast<rlim_t>(getpagesize());
        const rlimit capped{std::min(before_.rlim_cur, mapped + (rlim_t{256} << 20)), before_.rlim_max};
        REQUIRE(setrlimit(RLIMIT_AS, &capped) == 0);
    }
    ~MemoryCap() { setrlimit(RLIMIT_AS, &before_); }
    MemoryCap(const MemoryCap&) = delete;
    MemoryCap& operator=(const MemoryCap&) = delete;

private:
    rlimit before_{};
};

class Damager {
public:
    explicit Damager(unsigned seed) : random_(seed) {}

    std::size_t below(std::size_t bound) { return random_() % bound; }

    /// Never the same as before.
    std::string damaged(std::string bytes) {
        const std::size_t place = below(bytes.size());
        switch (below(4)) {
        case 0:
            return bytes.substr(0, place);
        case 1:
            return bytes.insert(place, 1 + below(8), static_cast<char>(random_()));
        case 2:
            // A size of nearly 1 GiB, if it hits one.
            return bytes.compare(place, 4, "\xff\xff\xff\x3f") != 0 ? bytes.replace(place, 4, "\xff\xff\xff\x3f") : "";
        default:
            bytes[place] = static_cast<char>(bytes[place] ^ (1 << below(8)));
            return bytes;
        }
    }

    /// With another value in place of one, or of the list or object that holds it.
    std::string with_value_changed(Json json) {
        static const Strings values{"null",
                                    "-1",
                                    "0",
                                    "3",
                                    "0.5",
                                    "1e300",
                                    "4294967296",
                                    "18446744073709551615",
                                    "true",
                                    "\"\"",
                                    "\"argument-0.bin\"",
                                    "\"image\"",
                                    "[]",
                                    "{}",
                                    "\"" + std::string(100'000, 'x') + "\"",
                                    "[" + join(Strings(2000, "{}"), ",") + "]",
                                    "[" + join(Strings(2000, "0"), ",") + "]"};
        Json* place = &json;
        while (place->is_structured() && !place->empty() && (place == &json || below(6) != 0)) {
            place = &*std::next(place->begin(), static_cast<std::ptrdiff_t>(below(place->size())));
        }
        *place = Json::parse(values[below(values.size())]);
        return json.dump();
    }

private:
    std::mt19937 random_;
};

void check_refusal(const std::exception& refusal, const std::string& named) {
    const std::string message = refusal.what();
    CAPTURE(message.substr(0, 500));
    CHECK(contains(message, named));
    CHECK(message.size() < 2500);
    CHECK_FALSE(contains(message, too_large_for_memory));
}

/// What a replay relies on.
void check_usable(const SavedLaunch& saved) {
    const Launch& launch = saved.launch;
    CHECK(launch.kernel.size() <= 4096);
    CHECK(verify::group_count(verify::with_fixed_groups(verify::filled_with(launch, '\0'))) >= 1);
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        CHECK(verify::argument_phrase(saved.parameters, index).size() < 2100);
        CHECK(launch.arguments[index].shares.value_or(0) <= index);
    }
    for (const SavedAnswer& answer : saved.answers) {
        CHECK(launch.has_outputs(answer.outputs));
    }
}

} // namespace

TEST_CASE("readers: any damage to a bundle's data is refused with the file's name") {
    const verify::Files whole = system::read_zip(bundle_with_records, "launches/", verify::largest_bundle);
    Strings data;
    for (const auto& [name, contents] : whole) {
        if (name.ends_with(".bin")) {
            data.push_back(name);
        }
    }
    REQUIRE(data.size() >= 5);
    const MemoryCap cap;
    Damager damager(1);
    for (int round = 0; round < 200; ++round) {
        verify::Files files = whole;
        const std::string& name = data[damager.below(data.size())];
        files[name] = damager.damaged(files[name]);
        if (round % 10 == 0) {
            files.erase(name);
        }
        try {
            verify::load_launches(files);
            FAIL("round " << round << " changed " << name << ", and it was read");
        } catch (const system::UnreadableArchive& refusal) {
            check_refusal(refusal, name);
        }
    }
}

TEST_CASE("readers: a launch with any value changed is refused, or can be replayed") {
    const verify::Files whole = system::read_zip(bundle_with_records, "launches/", verify::largest_bundle);
    const Json json = Json::parse(whole.at("launches/1/launch.json"));
    const MemoryCap cap;
    Damager damager(2);
    int read = 0;
    for (int round = 0; round < 600; ++round) {
        CAPTURE(round);
        verify::Files files = whole;
        // Most of what a worker relies on is under "launch".
        Json changed = json;
        if (round % 2 == 0) {
            changed["launch"] = Json::parse(damager.with_value_changed(json["launch"]));
        }
        files["launches/1/launch.json"] = round % 2 == 0 ? changed.dump() : damager.with_value_changed(json);
        try {
            const SavedLaunch saved = verify::load_launches(files).at(0);
            check_usable(saved);
            CHECK((changed["launch"] == json["launch"] || saved.answers.empty()));
            ++read;
        } catch (const system::UnreadableArchive& refusal) {
            check_refusal(refusal, "launches/1/");
        }
    }
    CHECK(read > 30);
    CHECK(read < 400);
}

TEST_CASE("readers: a damaged zip is refused, or gives the launch as it was saved") {
    const Sandbox box;
    const std::string whole = system::read_start(bundle_with_records);
    const Launch original = verify::load_bundle(bundle_with_records).at(0).launch;
    const std::size_t directory = whole.find("PK\1\2");
    const MemoryCap cap;
    Damager damager(3);
    int refused = 0;
    for (int round = 0; round < 400; ++round) {
        CAPTURE(round);
        const std::size_t start = round % 2 == 0 ? 0 : directory;
        try {
            const std::string zip = whole.substr(0, start) + damager.damaged(whole.substr(start));
            for (const SavedLaunch& saved : verify::load_bundle(box.write("changed.zip", zip))) {
                CHECK(saved.launch.source == original.source);
                CHECK(std::ranges::equal(saved.launch.arguments, original.arguments, {}, &LaunchArgument::bytes,
                                         &LaunchArgument::bytes));
            }
        } catch (const system::UnreadableArchive& refusal) {
            check_refusal(refusal, " ");
            ++refused;
        }
    }
    CHECK(refused > 200);
}

TEST_CASE("readers: a report with any damage is refused or rendered") {
    const std::string whole = system::read_start(report_to_damage);
    const Json json = Json::parse(whole);
    const MemoryCap cap;
    Damager damager(4);
    int rendered = 0;
    for (int round = 0; round < 200; ++round) {
        CAPTURE(round);
        try {
            const Report report =
                parse_report(round % 4 == 0 ? damager.damaged(whole) : damager.with_value_changed(json));
            CHECK_FALSE(render_text(report, {.verbose = true}).empty());
            CHECK_FALSE(render_html(report, {.verbose = true}).empty());
            ++rendered;
        } catch (const UnreadableReport& refusal) {
            check_refusal(refusal, " ");
        }
    }
    CHECK(rendered > 20);
    CHECK(rendered < 180);
}

TEST_CASE("readers: a small file that would fill the memory is refused for what is wrong with it") {
    const Sandbox box;
    const auto list_of = [](const std::string& item, std::size_t count) {
        std::string list = "[" + item;
        while (--count > 0) {
            list.append(",").append(item);
        }
        return list + "]";
    };
    const std::string report = R"({"schema": 1, "drivers": [], "results": [], "findings": [], "loaders": )";
    const auto bundle_with = [](const std::string& arguments) {
        return zip_archive(
            {{"launches/1/launch.json", R"({"format": 1, "launch": {"arguments": )" + arguments + "}}"}});
    };
    // The directory of a zip states each file's size 24 bytes into its record.
    std::string boastful = system::read_start(bundle_with_records);
    boastful.replace(boastful.find("PK\1\2") + 24, 4, "\0\0\0\x3f", 4);
    for (const auto& [command, contents, cause] : std::vector<std::array<std::string, 3>>{
             {"render", report + list_of("0", 1'000'000) + "}", "loaders: type must be object"},
             {"render", report + list_of("{}", 1'000'000) + "}", "more than 250000 objects"},
             {"render", report + list_of("0", 4'000'000) + "}", "more than 4000000 values"},
             {"verify", bundle_with(list_of("0", 2'000'000)), "arguments: type must be object"},
             {"verify", boastful, "cannot be unpacked"}}) {
        box.write("file.zip", contents);
        const Outcome run = box.shell("ulimit -v 300000; cldoctor " + command + " file.zip");
        CAPTURE(run.err);
        CHECK(run.status == 2);
        CHECK(contains(run.err, cause));
    }
}

} // namespace cldoctor::testing
