// Examples and seeded property tests of what reads foreign bytes, and of what writes them back out.

#include <random>

#include "front/harness/reduction.hpp"
#include "front/inventory/libraries.hpp"
#include "front/inventory/load_trace.hpp"
#include "front/inventory/registrations.hpp"
#include "opencl/call_record.hpp"
#include "opencl/properties.hpp"
#include "opencl/version.hpp"
#include "support/sandbox.hpp"
#include "system/binary.hpp"
#include "system/pe.hpp"
#include "text/pattern.hpp"
#include "json/writing.hpp"

namespace cldoctor::testing {
namespace {

class Random {
public:
    std::size_t below(std::size_t limit) { return engine_() % limit; }

    std::string bytes(std::size_t longest, std::string_view alphabet = {}) {
        std::string text(below(longest + 1), '\0');
        for (char& byte : text) {
            byte = alphabet.empty() ? static_cast<char>(engine_()) : alphabet[below(alphabet.size())];
        }
        return text;
    }

private:
    std::mt19937 engine_{20120601}; // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must repeat
};

} // namespace

TEST_CASE("text: printable text is valid UTF-8 with no control character") {
    CHECK(printable("Видеокарта ✓") == "Видеокарта ✓");
    CHECK(printable("a\x1b[2J\xff\xc2\x9b") == R"(a\x1b[2J\xff\xc2\x9b)");
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const std::string shown = printable(random.bytes(24));
        // A byte that is not UTF-8 would be written as U+FFFD.
        REQUIRE(contains(json_string(shown), "\\ufffd") == contains(shown, "\xef\xbf\xbd"));
        REQUIRE(std::ranges::none_of(shown, [](char byte) { return byte >= 0 && byte < ' '; }));
        REQUIRE(printable(shown) == shown);
    }
}

TEST_CASE("text: a shell reads each quoted word back as it was") {
    Random random;
    std::string script;
    std::string expected;
    for (int round = 0; round < 300; ++round) {
        const std::string word = random.bytes(10, "a -'\"$`\\!*%;&|<>()~#={}\t\n\x1b\xff") + "z";
        REQUIRE(printable(shell_word(word)) == shell_word(word));
        script += "printf '%s/' " + shell_word(word) + "\n";
        expected += word + "/";
    }
    const Sandbox box;
    box.write("script", script);
    CHECK(box.shell("sh script").out == expected);
}

TEST_CASE("parsers: a registration is flawless exactly if both kinds of loader would read its library") {
    Random random;
    for (int round = 0; round < 20000; ++round) {
        const std::string bytes = random.bytes(6, "abc \n\r\t\"#");
        Registration registration;
        read_registration_text(bytes, registration);
        const std::string khronos = bytes.ends_with('\n') ? bytes.substr(0, bytes.size() - 1) : bytes;
        const std::string ocl_icd = bytes.substr(0, bytes.find('\n'));
        CAPTURE(printable(bytes));
        const bool meant = !registration.library.empty() && ocl_icd == registration.library;
        REQUIRE((registration.flaw == Flaw::none) == (meant && khronos == ocl_icd));
        REQUIRE((registration.flaw == Flaw::extra_lines) == (meant && khronos != ocl_icd));
    }
    for (int round = 0; round < 2000; ++round) {
        Registration registration;
        read_registration_text(random.bytes(40), registration);
        REQUIRE((registration.flaw == Flaw::none) == registration.flaw_text.empty());
    }
}

TEST_CASE("parsers: a library that is cut or scribbled on is read within its bounds") {
    const std::string whole = system::read_start(fixture("chain/libleaf.so.1"));
    CHECK(system::inspect_image(whole).damage.empty());
    CHECK(system::inspect_image(whole).bits == 64);
    Random random;
    for (int round = 0; round < 2000; ++round) {
        REQUIRE_FALSE(system::inspect_image(whole.substr(0, random.below(4096))).damage.empty());
        std::string scribbled = whole;
        for (int count = 0; count < 40; ++count) {
            const std::size_t at = random.below(1500);
            scribbled[count % 2 == 0 ? at : whole.size() - 1 - at] = static_cast<char>(random.below(256));
        }
        REQUIRE(system::inspect_image(scribbled).exists);
        REQUIRE(system::function_names_in(scribbled, {0x1100, 0}).size() <= 2);
    }
}

TEST_CASE("parsers: so is a DLL") {
    const int bits = GENERATE(32, 64);
    const std::string file = built("windows/fixtures/delays_module" + std::to_string(bits) + ".dll");
    if (!available(file)) {
        return;
    }
    const std::string whole = system::read_start(file);
    CHECK(system::inspect_pe(whole).bits == bits);
    CHECK(system::inspect_pe(whole).damage.empty());
    CHECK(system::imports_of_pe(whole).front() == system::Import{"KERNEL32.dll", false});
    CHECK(system::exports_of_pe(whole).begin()->second == "clGetExtensionFunctionAddress");
    Random random;
    for (int round = 0; round < 100; ++round) {
        REQUIRE_FALSE(system::inspect_pe(whole.substr(0, random.below(4096))).damage.empty());
        std::string scribbled = whole;
        for (int count = 0; count < 10; ++count) {
            scribbled[random.below(1024)] = static_cast<char>(random.below(256));
        }
        REQUIRE(system::imports_of_pe(scribbled).size() <= 2048);
        REQUIRE(system::exports_of_pe(scribbled).size() <= 65536);
    }
}

TEST_CASE("parsers: the dynamic linker's trace gives chains, winners and reasons") {
    const std::string text = "   7:\tfile=/opt/v/libtop.so [0];  dynamically loaded by /bin/worker [0]\n"
                             "   7:\tfile=/opt/v/libtop.so [0];  generating link map\n"
                             "   7:\tfile=libmid.so [0];  needed by /opt/v/libtop.so [0]\n"
                             "   7:\t search path=/a (b)\t\t(LD_LIBRARY_PATH)\n"
                             "   7:\t  trying file=/a (b)/libmid.so\n"
                             "a driver's own output\n"
                             "   7:\tfile=libmid.so [0];  generating link map\n"
                             "   7:\tfile=libleaf.so [0];  needed by /a (b)/libmid.so [0]\n"
                             "   7:\t search cache=/etc/ld.so.cache\n";
    const LoadTrace trace = parse_load_trace(text);
    CHECK(trace.chain("/opt/v/libtop.so", "libleaf.so") == Strings{"libmid.so", "libleaf.so"});
    CHECK(trace.find("libmid.so")->path == "/a (b)/libmid.so");
    CHECK(trace.find("libmid.so")->source == "LD_LIBRARY_PATH");
    CHECK_FALSE(trace.find("libleaf.so")->found);
    Random random;
    for (int round = 0; round < 2000; ++round) {
        const LoadTrace mixed =
            parse_load_trace(text.substr(random.below(text.size())) + text.substr(0, random.below(text.size())));
        REQUIRE(mixed.chain("none", "libleaf.so").back() == "libleaf.so");
    }
}

TEST_CASE("parsers: versions") {
    CHECK(parse_version("OpenCL 1.1 CUDA 4.2.1") == 11);
    CHECK(parse_version("OpenCL 3.1") == 31);
    CHECK(parse_version("OpenCL 3.10 x") > parse_version("OpenCL 3.1"));
    CHECK(parse_version("OpenCL 10.0") > parse_version("OpenCL 3.10"));
    CHECK_FALSE(parse_version("OpenCL three"));
    CHECK_FALSE(parse_version("OpenCL 0.9"));
    CHECK_FALSE(parse_version("OpenCL 3.-1"));
    CHECK_FALSE(parse_version("OpenCL3.0"));
    CHECK_FALSE(parse_version("OpenCL +3.0"));
    CHECK_FALSE(parse_version("OpenCL 3. 0"));
    CHECK_FALSE(parse_version("OpenCL 03.0"));
    CHECK_FALSE(parse_version("OpenCL 99999999999999.0"));
}

TEST_CASE("parsers: properties of any size decode to a value or to null") {
    const auto decode = [](const std::string& name, std::string_view bytes) {
        return decode_property(
            *std::ranges::find(device_properties().begin(), device_properties().end(), name, &Property::name), bytes);
    };
    CHECK(decode("CL_DEVICE_UUID", "0123456789abcdef").text() == "30313233-3435-3637-3839-616263646566");
    CHECK(decode("CL_DEVICE_PCI_BUS_INFO_KHR", {"\0\0\0\0\x1a\0\0\0\x02\0\0\0\x01\0\0\0", 16}).text() ==
          "0000:1a:02.1");
    CHECK_FALSE(decode("CL_DEVICE_MAX_COMPUTE_UNITS", "abc").answered());
    Random random;
    for (const Property& property : device_properties()) {
        // That shape holds pointers, which only a worker may follow.
        for (int round = 0; round < 30 && property.type != PropertyType::texts; ++round) {
            REQUIRE_NOTHROW(decode_property(property, random.bytes(150)));
        }
    }
}

TEST_CASE("parsers: a call record that was written over can still be read") {
    Random random;
    const auto record = std::make_unique<CallRecord>();
    for (int round = 0; round < 200; ++round) {
        record->calls = static_cast<std::uint32_t>(random.below(1000));
        std::ranges::generate(std::as_writable_bytes(std::span(record->ring)),
                              [&] { return static_cast<std::byte>(random.below(3) == 0 ? random.below(256) : 0); });
        REQUIRE(read_record(*record).before.size() <= 16);
    }
}

TEST_CASE("bisection: exactly the culprits are left") {
    Random random;
    for (int round = 0; round < 500; ++round) {
        Strings items;
        Strings culprits;
        for (std::size_t count = 1 + random.below(40); count > 0; --count) {
            items.push_back(std::to_string(count));
            if (random.below(10) == 0 || (count == 1 && culprits.empty())) {
                culprits.push_back(items.back());
            }
        }
        REQUIRE(least_subset(items, [&](const Strings& some) {
                    return std::ranges::all_of(culprits,
                                               [&](const std::string& culprit) { return includes(some, culprit); });
                }) == culprits);
    }
}

TEST_CASE("packages: the owner of a file is found") {
    CHECK(package_owning(system_library("libpocl.so.2")).starts_with("libpocl2"));
    CHECK(package_owning(fixture("driver.so")).empty());
}

TEST_CASE("patterns: a text of megabytes is matched, and a dot stops at the end of a line") {
    const std::string text(std::size_t{2} << 20, 'a');
    CHECK(Pattern("(a|b)*").matches(text));
    CHECK_FALSE(Pattern(R"((.*) (\w+) at 0x([0-9a-f]+))").matches(text));
    CHECK(Pattern("^a.*").search("ab\nac") == Strings{"ab"});
    CHECK(Pattern("^b").search("a\nb").empty());
}

} // namespace cldoctor::testing
