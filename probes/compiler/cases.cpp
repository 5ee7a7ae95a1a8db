#include "cases.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

namespace cldoctor::compiler {
namespace {

constexpr std::size_t spare_words = 1024;

std::string source_of_cases(const std::vector<Case>& cases) {
    Strings file_scope;
    std::string body;
    for (std::size_t index = 0; index < cases.size(); ++index) {
        const bool alone = cases.size() == 1;
        const std::string result = alone ? "out[id]" : fmt::format("out[id * {} + {}]", cases.size(), index);
        body += alone ? "" : "  {\n";
        for (const std::string& line : split(boost::replace_all_copy(cases[index].code, "RESULT", result), "\n")) {
            body += (alone ? "  " : "    ") + line + "\n";
        }
        body += alone ? "" : "  }\n";
        if (!cases[index].file_scope.empty()) {
            add_once(file_scope, join(split(cases[index].file_scope, "\n"), "\n") + "\n");
        }
    }
    return fmt::format("{}kernel void work(global uint *out, global const uint *in{}) {{\n{}"
                       "  uint id = get_global_id(0), me = get_local_id(0), x = in[id];\n{}}}\n",
                       join(file_scope, ""), contains(body, "spare") ? ", global uint *spare" : "",
                       contains(body, "tile") ? "  local uint tile[256] __attribute__((aligned(16)));\n" : "", body);
}

} // namespace

KernelTest together(std::vector<Case> cases, const std::string& options) {
    std::vector<Word> answer;
    Strings constructs;
    for (Word id = 0; id < case_items; ++id) {
        for (const Case& each : cases) {
            answer.push_back(each.answer(Item::at(id)));
            add_once(constructs, each.construct);
        }
    }
    KernelTest test = test_of_words(listed(constructs, 3), source_of_cases(cases), case_items, case_group, answer);
    test.launch.options = options;
    if (contains(test.launch.source, "*spare")) {
        test.launch.arguments.push_back({.bytes = std::string(4 * spare_words, '\0')});
    }
    if (cases.size() > 1) {
        test.construct_at = [=](std::size_t index) { return cases[index % cases.size()].construct; };
        test.narrowed_to = [=](std::size_t index) { return Tests{together({cases[index % cases.size()]}, options)}; };
        test.halves = [=] {
            const auto middle = cases.begin() + std::ssize(cases) / 2;
            return Tests{together({cases.begin(), middle}, options), together({middle, cases.end()}, options)};
        };
    }
    return test;
}

Tests apart(const std::vector<Case>& cases) {
    Tests tests;
    for (const Case& each : cases) {
        tests.push_back(together({each}));
    }
    return tests;
}

Word fold_group(const Item& item, Word end, Word start, const std::function<Word(Word, Word)>& step) {
    for (Word other = 0; other < end; ++other) {
        start = step(start, item.other(other).x);
    }
    return start;
}

Word sum_of_group(const Item& item, Word end) { return fold_group(item, end, 0, std::plus{}); }

} // namespace cldoctor::compiler
