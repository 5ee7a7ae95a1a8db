// Built-in functions through which work-items work together.

#include <algorithm>

#include <fmt/core.h>

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

using Combine = Word (*)(Word, Word);

Word signed_least(Word one, Word other) {
    return static_cast<std::int32_t>(one) < static_cast<std::int32_t>(other) ? one : other;
}

struct AtomicFunction {
    const char* name;
    const char* type;
    const char* arguments; ///< After the pointer.
    Combine combine;
    bool commutes = true;
};

/// The operand is x - 50, so that about half are negative.
constexpr Word atomic_start = 5;
constexpr std::array<AtomicFunction, 14> atomic_functions{{
    {"atomic_add", "uint", ", x - 50", [](Word old, Word x) { return old + x - 50; }},
    {"atomic_sub", "int", ", (int)x - 50", [](Word old, Word x) { return old - x + 50; }},
    {"atomic_inc", "uint", "", [](Word old, Word) { return old + 1; }},
    {"atomic_dec", "int", "", [](Word old, Word) { return old - 1; }},
    {"atomic_min", "uint", ", x - 50", [](Word old, Word x) { return std::min(old, x - 50); }},
    {"atomic_max", "uint", ", x - 50", [](Word old, Word x) { return std::max(old, x - 50); }},
    {"atomic_min", "int", ", (int)x - 50", [](Word old, Word x) { return signed_least(old, x - 50); }},
    {"atomic_max", "int", ", (int)x - 50", [](Word old, Word x) { return old + x - 50 - signed_least(old, x - 50); }},
    {"atomic_and", "uint", ", x - 50", [](Word old, Word x) { return old & (x - 50); }},
    {"atomic_or", "uint", ", x - 50", [](Word old, Word x) { return old | (x - 50); }},
    {"atomic_xor", "uint", ", x - 50", [](Word old, Word x) { return old ^ (x - 50); }},
    {"atomic_xchg", "uint", ", x - 50", [](Word, Word x) { return x - 50; }, false},
    {"atomic_cmpxchg", "uint", ", x % 8, x", [](Word old, Word x) { return old == x % 8 ? x : old; }, false},
    {"atomic_cmpxchg", "int", ", (int)(x % 8), -1", [](Word old, Word x) { return old == x % 8 ? ~0U : old; }, false},
}};

constexpr const char* both_fences = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

/// `memory` is that of the work-group, with a word for each work-item.
void add_atomics(Tests& tests, const std::string& space, const std::string& memory) {
    std::vector<Case> alone;
    std::vector<Case> contended;
    for (const auto& [name, type, arguments, combine, commutes] : atomic_functions) {
        const std::string cell = fmt::format("volatile {0} {1} *cell = (volatile {0} {1} *)({2})", space, type, memory);
        alone.push_back(
            {name,
             fmt::format("{} + me;\n*cell = {};\nuint old = {}(cell{});\nRESULT = old * 1000 + *cell;", cell,
                         atomic_start, name, arguments),
             [combine = combine](const Item& item) { return atomic_start * 1000 + combine(atomic_start, item.x); }});
        if (commutes) {
            contended.push_back(
                {name,
                 fmt::format("{0} + {1};\nif (me == 0) *cell = {2};\n{3}\n{4}(cell{5});\n{3}\nRESULT = *cell;", cell,
                             contended.size(), atomic_start, both_fences, name, arguments),
                 [combine = combine](const Item& item) {
                     return fold_group(item, case_group, atomic_start, combine);
                 }});
        }
    }
    // An exchange fails only because another has succeeded, so no work-item needs more than 64 tries.
    contended.push_back({"a compare-and-swap loop",
                         fmt::format(R"(
volatile {0} uint *cell = {1} + 63;
if (me == 0) *cell = 0;
{2}
for (uint tries = 0, seen = 0; tries < 200; tries++) {{
  uint old = atomic_cmpxchg(cell, seen, seen + x);
  if (old == seen) break;
  seen = old;
}}
{2}
RESULT = *cell;)",
                                     space, memory, both_fences),
                         [](const Item& item) { return sum_of_group(item); }});
    tests.insert(tests.end(), {together(alone), together(contended)});
}

} // namespace

COMPILER_PROBE("builtin.atomics", Tier::full, "The atomic functions return the old value and lose no update",
               "OpenCL C 1.x Legacy Atomics", "kernels that call these functions") {
    Tests tests;
    add_atomics(tests, "local", "tile");
    add_atomics(tests, "global", "spare + id - me");
    return tests;
}

COMPILER_PROBE("builtin.async-copy", Tier::full,
               "Asynchronous copies between global and local memory move the right elements",
               "Async Copies From Global to Local Memory, Local to Global Memory, and Prefetch",
               "kernels that call these functions") {
    const auto reversed = [](const Item& item) { return item.other(63 - item.me).x; };
    return apart({{"async_work_group_copy", R"(
prefetch(in + id, 1);
event_t done = async_work_group_copy(tile, in + id - me, 40, 0);
done = async_work_group_copy((local uint4 *)tile + 10, (global const uint4 *)(in + id - me) + 10, 6, done);
wait_group_events(1, &done);
RESULT = tile[63 - me];)",
                   reversed},
                  {"async_work_group_copy", R"(
tile[63 - me] = x;
barrier(CLK_LOCAL_MEM_FENCE);
event_t done = async_work_group_copy(spare + id - me, tile, 63, 0);
wait_group_events(1, &done);
barrier(CLK_GLOBAL_MEM_FENCE);
RESULT = spare[id];)",
                   [=](const Item& item) { return item.me < 63 ? reversed(item) : 0; }},
                  {"async_work_group_strided_copy", R"(
event_t done = async_work_group_strided_copy(tile, in + get_group_id(0), 40, 3, 0);
wait_group_events(1, &done);
RESULT = tile[me % 40];)",
                   [](const Item& item) { return input_word(item.id / case_group + item.me % 40 * 3); }},
                  {"async_work_group_strided_copy", R"(
tile[me] = x;
barrier(CLK_LOCAL_MEM_FENCE);
event_t done = async_work_group_strided_copy(spare + id - me, tile, 32, 2, 0);
wait_group_events(1, &done);
barrier(CLK_GLOBAL_MEM_FENCE);
RESULT = spare[id];)",
                   [](const Item& item) { return item.me % 2 == 0 ? item.other(item.me / 2).x : 0; }}});
}

COMPILER_PROBE("builtin.work-group", Tier::full, "The work-group functions vote, broadcast, reduce and scan",
               "Work-group Collective Functions", "kernels that call these functions") {
    need(claims.newest_language == 20 || claims.has("__opencl_c_work_group_collective_functions"),
         "work-group functions");
    const auto call = [](const std::string& name, const std::string& arguments,
                         std::function<Word(const Item&)> answer) {
        return Case{name, fmt::format("RESULT = {}({});", name, arguments), std::move(answer)};
    };
    std::vector<Case> cases{
        call("work_group_broadcast", "x, (size_t)37", [](const Item& item) { return item.other(37).x; }),
        {"work_group_all", "RESULT = work_group_all(id != 70) != 0;",
         [](const Item& item) { return item.id < case_group ? 1U : 0U; }},
        {"work_group_any", "RESULT = work_group_any(id == 70) != 0;",
         [](const Item& item) { return item.id < case_group ? 0U : 1U; }}};
    for (const auto& [operation, identity, combine] :
         {std::tuple<const char*, Word, Combine>{"add", 0, [](Word one, Word other) { return one + other; }},
          {"min", ~0U, [](Word one, Word other) { return std::min(one, other); }},
          {"max", 0, [](Word one, Word other) { return std::max(one, other); }}}) {
        for (const auto& [kind, own] : {std::pair{"reduce", -1}, {"scan_inclusive", 1}, {"scan_exclusive", 0}}) {
            cases.push_back(call(fmt::format("work_group_{}_{}", kind, operation), "x",
                                 [own = own, identity = identity, combine = combine](const Item& item) {
                                     const Word end = own < 0 ? case_group : item.me + static_cast<Word>(own);
                                     return fold_group(item, end, identity, combine);
                                 }));
        }
    }
    return {together(cases, language_option(claims.newest_language))};
}

// The driver chooses the sub-groups, so each case subtracts what it should get from what it gets.
COMPILER_PROBE("builtin.sub-group", Tier::full, "The sub-group functions vote, broadcast, reduce and scan",
               "Sub-Group Functions", "kernels that call these functions") {
    const bool by_extension = claims.has("cl_khr_subgroups");
    need(claims.newest_language > 0 && (by_extension || claims.has("__opencl_c_subgroups")), "sub-groups");
    std::vector<Case> cases;
    for (const auto& [name, arguments, right] :
         {std::tuple{"sub_group_all", "lane != 1", "size < 2"},
          {"sub_group_any", "lane == 1", "size > 1"},
          {"sub_group_broadcast", "lane * 3 + 5, size - 1", "size * 3 + 2"},
          {"sub_group_reduce_add", "lane + 1", "size * (size + 1) / 2"},
          {"sub_group_reduce_min", "100 - lane", "101 - size"},
          {"sub_group_reduce_max", "100 - lane", "100"},
          {"sub_group_scan_inclusive_add", "lane + 1", "(lane + 1) * (lane + 2) / 2"},
          {"sub_group_scan_inclusive_min", "lane + 7", "7"},
          {"sub_group_scan_inclusive_max", "lane + 7", "lane + 7"},
          {"sub_group_scan_exclusive_add", "lane + 1", "lane * (lane + 1) / 2"},
          {"sub_group_scan_exclusive_min", "lane + 7", "lane == 0 ? UINT_MAX : 7"},
          {"sub_group_scan_exclusive_max", "lane + 7", "lane == 0 ? 0 : lane + 6"}}) {
        cases.push_back(
            {name,
             fmt::format("uint lane = get_sub_group_local_id(), size = get_sub_group_size();\n"
                         "uint got = {}({}){};\nRESULT = got - ({});",
                         name, arguments, contains(name, "_all") || contains(name, "_any") ? " != 0" : "", right),
             [](const Item&) { return 0U; }, by_extension ? "#pragma OPENCL EXTENSION cl_khr_subgroups : enable" : ""});
    }
    return {together(cases, language_option(claims.newest_language))};
}

} // namespace cldoctor::compiler
