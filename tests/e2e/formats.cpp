// Each format, read by a program that is not ours.

#include "render/render.hpp"
#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

const std::string hostile_name = "<script>alert(1)</script><img src=//x.test/a> ]]> \"q\" 'q' &amp; ``` `a|b` **b** "
                                 "[l](http://x.test) @octocat #12 \x1b[31m\x07 \xff\xc3 \xef\xbf\xbf */ ?\?/ %s \\";

std::string xpath(const Sandbox& box, const std::string& file, const std::string& query) {
    return join(split(box.shell("xmllint --xpath " + shell_word(query) + " " + file).out, "\n"), "\n");
}

/// Opens a page in Chromium with a script of the test's own, and returns what that makes its title.
std::string title_after(const Sandbox& box, const std::string& page, const std::string& script) {
    std::string text = system::read_start(box.path(page), std::size_t{16} << 20);
    const std::size_t policy = text.find("<meta http-equiv");
    box.write("scripted.html",
              text.erase(policy, text.find('\n', policy) - policy) + "<script>" + script + "</script>");
    const std::string dom = box.shell("chromium --headless --disable-gpu --no-first-run "
                                      "--disable-background-networking --disable-component-update $([ $(id -u) = 0 ] "
                                      "&& echo --no-sandbox) --user-data-dir=profile --dump-dom scripted.html")
                                .out;
    const std::size_t start = dom.find("<title>") + 7;
    return dom.size() < start ? "" : dom.substr(start, dom.find("</title>") - start);
}

} // namespace

TEST_CASE("formats: a hostile device name leaves each valid and inert") {
    const Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker\ndevice-name " + hostile_name);
    const Diagnosis run =
        box.run("--probe 'marker.mixed*' --probe 'queue.heat*' -o r.md -o r.html -o r.xml -o r.txt -o r.zip");
    CHECK(box.shell("unzip -q r.zip -d bundle && jq -e .schema report.json bundle/report.json").status == 0);
    CHECK(
        box.shell("cat r.md r.html r.xml r.txt bundle/logs/* bundle/reproducers/* > all && iconv -f utf-8 -t utf-8 all")
            .status == 0);
    CHECK_FALSE(contains(run.out + system::read_start(box.path("all")), "\x1b"));
    CHECK(box.shell("xmllint --noout r.xml").status == 0);

    const std::string rendered = box.shell("cmark-gfm --unsafe -e table -e autolink -e strikethrough r.md").out;
    CHECK(contains(rendered, "<td>&lt;script&gt;alert(1)"));
    for (const char* live : {"<script", "<img", "<a ", "<strong>b<", "<code>a"}) {
        CHECK_FALSE(contains(rendered, live));
    }
    CHECK_FALSE(contains(rendered.substr(0, rendered.find("<pre>")), "@octocat"));

    CHECK(title_after(box, "r.html",
                      "document.title = [document.scripts.length, document.querySelectorAll('[src], [href]').length,"
                      "document.body.innerText.includes('<script>alert(1)')].join()") == "1,0,true");
    CHECK(run.report.reproducers.at(0).fails_here == true);
    CHECK(box.shell("cc -Wall -Wextra -Werror bundle/reproducers/marker.mixed-wait-list-bad_0-64.c -lOpenCL").status ==
          0);
    CHECK(contains(system::read_start(box.path("bundle/logs/bad-64.log")), "SIGSEGV in clEnqueueMarkerWithWaitList"));
}

TEST_CASE("formats: the page marks the broken link, filters, and has a dark theme") {
    const Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker");
    box.add("gone", box.path("lib/libgone.so"));
    (void)box.run("--probe 'marker.[mc]*' --probe 'queue.heat*' --probe 'context.*' -o r.html");
    CHECK(title_after(box, "r.html", R"(
        const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.offsetParent).length;
        const after = (id, selector) => { document.getElementById(id).click(); return shown(selector); };
        const paper = (id) => { document.getElementById(id).click(); return getComputedStyle(document.body).backgroundColor; };
        const rows = '.matrix tbody tr';
        document.title = [[...document.querySelectorAll('.stop.broken em')].map((each) => each.textContent).join('/'),
            shown(rows), after('status-2', rows), after('family-3', rows), after('status-0', rows),
            after('severity-1', 'article'), after('severity-2', 'article'), shown('details[open]:has(.timeline g)'),
            paper('theme-1'), paper('theme-2')].join(' ');)") ==
          "driver-crash/does not load 7 2 1 2 2 1 1 rgb(255, 255, 255) rgb(20, 23, 28)");
}

TEST_CASE("formats: JUnit has a case for each result and finding, and counts that add up") {
    const Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker");
    (void)box.run("--bits 64 --probe 'marker.[mc]*' --probe device-enqueue.child-runs -o r.xml");
    CHECK(xpath(box, "r.xml", "string(//testcase[failure][@classname='bad/0 64-bit']/@name)") ==
          "marker.mixed-wait-list");
    CHECK(xpath(box, "r.xml", "string(//testcase[skipped][@classname='bad/0 64-bit']/@name)") ==
          "device-enqueue.child-runs");
    CHECK(xpath(box, "r.xml", "count(//testsuite[@name='findings']/testcase/failure)") == "1");
    CHECK(xpath(box, "r.xml", "/testsuites/@tests = count(//testcase) and /testsuites/@failures = count(//failure)") ==
          "true");
    CHECK(xpath(box, "r.xml", "count(//testsuite[@tests != count(testcase) or @skipped != count(*/skipped)])") == "0");
}

TEST_CASE("formats: JUnit shows no failure when the exit status is 0") {
    const Sandbox box;
    box.add_faulty("bad", "crash-on-mixed-marker");
    CHECK(box.run("--bits 64 --probe marker.mixed-wait-list --fail-on never -o r.xml").status == 0);
    CHECK(xpath(box, "r.xml", "count(//failure)") == "0");
    CHECK(contains(xpath(box, "r.xml", "string(//testcase[@name='marker.mixed-wait-list']/skipped/@message)"),
                   "below --fail-on"));
}

TEST_CASE("formats: Markdown stays under 60,000 characters, and says what was cut") {
    const auto [count, length] =
        GENERATE(table<std::size_t, std::size_t>({{1, 10}, {30, 100}, {400, 50}, {3, 20'000}, {40, 2000}}));
    const std::string text(length, '<');
    Report report{.verdict = text};
    report.findings.assign(
        count, {.id = text, .summary = text, .evidence = Strings(count, text), .fix = {text, Strings(count, text)}});
    report.results.assign(count, {.probe = text, .device = text, .reason = text});
    Driver& driver = report.drivers.emplace_back();
    driver.devices.assign(count, {.id = text, .name = text, .properties = {{"name", PropertyValue::of_text(text)}}});
    const std::string markdown = render_markdown(report, {});
    CHECK(markdown.size() < 60'000);
    CHECK(contains(markdown, "Cut to fit") == (count > 1));
}

} // namespace cldoctor::testing
