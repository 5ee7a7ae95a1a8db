// Barriers and local memory. A driver for CPUs splits a kernel at each barrier and loops over the work-items in
// between, which is where most of its compiler's defects are.

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

constexpr const char* barrier_rule = "Synchronization Functions";

/// The next work-item's input, this many times over.
Word passed_along(const Item& item, Word times) { return item.other(item.me + times).x; }

const std::string passing = R"(
uint pass(local uint *tile, uint value) {
  tile[get_local_id(0)] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = tile[(get_local_id(0) + 1) % 64];
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
})";

/// The same for all work-items of a group: 2 in the first, and 3 in the second.
Word turns_of(const Item& item) { return input_word(0) + 1 + item.id / case_group; }

} // namespace

COMPILER_PROBE("compiler.barrier-exchange", Tier::standard,
               "A value read from local memory keeps across a barrier, though the memory changes", barrier_rule,
               "kernels that pass values between work-items through local memory") {
    return apart({{"a value from local memory kept across a barrier", R"(
tile[me] = x;
barrier(CLK_LOCAL_MEM_FENCE);
uint next = tile[(me + 1) % 64];
barrier(CLK_LOCAL_MEM_FENCE);
tile[me] = next;
barrier(CLK_LOCAL_MEM_FENCE);
RESULT = tile[me];)",
                   [](const Item& item) { return passed_along(item, 1); }}});
}

COMPILER_PROBE(
    "compiler.barrier-nested-loops", Tier::standard,
    "In a kernel that has a barrier, a loop whose length varies between work-items may hold one whose length does not",
    barrier_rule, "kernels that have both a barrier and such nested loops") {
    const auto after_loops = [](const Item& item) {
        Word mixed = 2;
        for (Word outer = 0; outer < mixed % 4; ++outer) {
            for (Word inner = 0; inner < input_word(2) % 4; ++inner) {
                mixed = mixed * 8 + item.me;
            }
        }
        return mixed + passed_along(item, 1);
    };
    return apart({{"a barrier beside nested loops", R"(
uint mixed = 2;
for (uint i = 0; i < mixed % 4; i++)
  for (uint j = 0; j < in[2] % 4; j++) mixed = mixed * 8 + me;
RESULT = mixed + pass(tile, x);)",
                   after_loops, passing}});
}

COMPILER_PROBE("compiler.barrier-branch", Tier::full, "A barrier may stand in a branch that a whole work-group takes",
               barrier_rule, "kernels that have barriers among branches and loops") {
    return apart({{"barriers among branches and loops", R"(
if (get_group_id(0) < in[0]) {
  x = pass(tile, x);
}
RESULT = x;)",
                   [](const Item& item) { return passed_along(item, item.id < case_group ? 1 : 0); }, passing}});
}

COMPILER_PROBE("compiler.barrier-loop", Tier::full, "A barrier may stand in loops, with branches and jumps around it",
               barrier_rule, "kernels that have barriers in loops, such as reductions and tiled products") {
    return apart(
        {{"a reduction in local memory", R"(
tile[me] = x;
for (uint step = get_local_size(0) / 2; step > 0; step /= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  if (me < step) tile[me] += tile[me + step];
}
barrier(CLK_LOCAL_MEM_FENCE);
RESULT = tile[0];)",
          [](const Item& item) { return sum_of_group(item); }},
         {"a scan in local memory", R"(
tile[me] = x;
for (uint step = 1; step < 64; step *= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  uint before = me >= step ? tile[me - step] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  tile[me] += before;
}
RESULT = tile[me];)",
          [](const Item& item) { return sum_of_group(item, item.me + 1); }},
         {"a barrier in nested loops", R"(
for (uint i = 0; i < in[0] + 1 + get_group_id(0); i++)
  for (uint j = 0; j <= i; j++) x = pass(tile, x);
RESULT = x;)",
          [](const Item& item) { return passed_along(item, turns_of(item) * (turns_of(item) + 1) / 2); }, passing},
         {"a barrier in a loop with break and continue", R"(
for (uint i = 0;; i++) {
  if (i == in[0]) continue;
  x = pass(tile, x);
  if (i >= in[0] + 1 + get_group_id(0)) break;
}
RESULT = x;)",
          [](const Item& item) { return passed_along(item, turns_of(item)); }, passing},
         {"a barrier after a loop whose length varies", R"(
for (uint i = 0; i < me % 5; i++) x += 1000;
RESULT = pass(tile, x);)",
          [](const Item& item) { return passed_along(item, 1) + (item.me + 1) % case_group % 5 * 1000; }, passing},
         {"a barrier in both arms of a branch in a loop", R"(
for (uint i = 0; i < in[0] + 2; i++) {
  if ((i + get_group_id(0)) % 2 == 0) x = pass(tile, x) + 1;
  else x = pass(tile, x + 100);
}
RESULT = x;)",
          [](const Item& item) { return passed_along(item, 3) + (item.id < case_group ? 102 : 201); }, passing}});
}

COMPILER_PROBE("compiler.barrier-return", Tier::full,
               "A whole work-group may return before a barrier, and any work-item after the last", barrier_rule,
               "kernels that have barriers and return early") {
    return apart({{"a return of a whole work-group before a barrier", R"(
RESULT = 7;
if (get_group_id(0) == in[0]) return;
RESULT = pass(tile, x);)",
                   [](const Item& item) { return item.id < case_group ? passed_along(item, 1) : 7; }, passing},
                  {"a return of some work-items after a barrier", R"(
RESULT = pass(tile, x);
if (x % 2 == 0) return;
RESULT += 1000;)",
                   [](const Item& item) { return passed_along(item, 1) + item.x % 2 * 1000; }, passing},
                  {"a return from a loop that has a barrier", R"(
for (uint i = 1; i < 9; i++) {
  RESULT = x = pass(tile, x);
  if (i == in[0] + 1 + get_group_id(0)) return;
}
RESULT = 0;)",
                   [](const Item& item) { return passed_along(item, turns_of(item)); }, passing}});
}

COMPILER_PROBE("compiler.local-memory", Tier::full, "Local memory holds values of every size, apart from each other",
               "Address Space Qualifiers", "kernels that use local memory in this way") {
    const std::string source =
        R"(kernel void work(global uint *out, global const uint *in, local uchar *bytes, local uint4 *vectors) {
  local ushort halves[64];
  local uint single;
  uint me = get_local_id(0), x = in[get_global_id(0)];
  bytes[me] = x;
  vectors[me] = (uint4)(x * 3);
  halves[me] = x * 500;
  if (me == 5) single = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = bytes[63 - me] + vectors[63 - me].w + halves[63 - me] + single;
}
)";
    std::vector<Word> answer(case_items);
    for (Word id = 0; id < case_items; ++id) {
        answer[id] = Item::at(id).other(63 - id % case_group).x * 504 + Item::at(id).other(5).x;
    }
    KernelTest arguments =
        test_of_words("local arguments beside local variables", source, case_items, case_group, answer);
    arguments.launch.arguments.push_back({.kind = ArgumentKind::local, .local_size = case_group + 1});
    arguments.launch.arguments.push_back({.kind = ArgumentKind::local, .local_size = 16 * case_group});
    Tests tests = apart({{"byte stores to local memory", R"(
((local uchar *)tile)[me] = x;
barrier(CLK_LOCAL_MEM_FENCE);
RESULT = ((local uchar *)tile)[me ^ 1] * 256 + ((local uchar *)tile)[me ^ 2];)",
                          [](const Item& item) { return item.other(item.me ^ 1).x * 256 + item.other(item.me ^ 2).x; }},
                         {"a private array kept across a barrier", R"(
uint kept[4];
for (uint i = 0; i < 4; i++) kept[(i + me) % 4] = x + i;
uint next = pass(tile, x);
RESULT = kept[next % 4];)",
                          [](const Item& item) { return item.x + (passed_along(item, 1) - item.me) % 4; }, passing},
                         {"a barrier for global memory", R"(
spare[id] = x;
barrier(CLK_GLOBAL_MEM_FENCE);
uint next = spare[id - me + (me + 1) % 64];
barrier(CLK_GLOBAL_MEM_FENCE);
spare[id] = 0;
barrier(CLK_GLOBAL_MEM_FENCE);
RESULT = next + spare[id ^ 1];)",
                          [](const Item& item) { return passed_along(item, 1); }}});
    tests.push_back(std::move(arguments));
    return tests;
}

} // namespace cldoctor::compiler
