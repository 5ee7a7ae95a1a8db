#include <cmath>

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

constexpr const char* c99_rule = "The OpenCL C Programming Language";

/// The first pair, in the order of two nested loops, whose product leaves this remainder.
Word first_pair(Word remainder) {
    for (Word pair = 0; pair < 36; ++pair) {
        if (pair / 6 * (pair % 6) % 11 == remainder) {
            return pair;
        }
    }
    return 99;
}

Word collatz_steps(Word number) {
    return number == 1 ? 0 : 1 + collatz_steps(number % 2 == 0 ? number / 2 : 3 * number + 1);
}

} // namespace

COMPILER_PROBE("compiler.long-loop", Tier::standard, "A loop may run for more than 65,535 turns", c99_rule,
               "kernels that have long loops") {
    // Few work-items, since a simulator takes seconds for each.
    std::vector<Word> answer(2);
    for (Word id = 0; id < answer.size(); ++id) {
        answer[id] = input_word(id);
        for (Word step = 0; step < 70000 + input_word(0); ++step) {
            answer[id] = answer[id] * 1664525 + (answer[id] >> 7) + step;
        }
    }
    return {test_of_words("a loop of 70,000 turns", R"(kernel void work(global uint *out, global const uint *in) {
  uint state = in[get_global_id(0)];
  for (uint step = 0; step < 70000 + in[0]; step++) state = state * 1664525u + (state >> 7) + step;
  out[get_global_id(0)] = state;
}
)",
                          answer.size(), 1, answer)};
}

COMPILER_PROBE("compiler.loops", Tier::full, "Loops whose length differs between work-items run as written", c99_rule,
               "kernels that have such loops") {
    return {together(
        {{"a while loop", R"(
uint steps = 0;
for (uint number = x; number != 1; steps++) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
RESULT = steps;)",
          [](const Item& item) { return collatz_steps(item.x); }},
         {"a do loop", "uint left = x % 4, turns = 0;\ndo turns++; while (left-- > 1);\nRESULT = turns;",
          [](const Item& item) { return std::max(item.x % 4, 1U); }},
         {"break and continue", R"(
uint sum = 0;
for (uint i = 0; i < 200; i++) {
  if (i % 2 == 1) continue;
  if (i > x) break;
  sum += i;
}
RESULT = sum;)",
          [](const Item& item) { return item.x / 2 * (item.x / 2 + 1); }},
         {"a counter that wraps", "uint turns = 0;\nfor (uchar i = 250; i != (uchar)x; i++) turns++;\nRESULT = turns;",
          [](const Item& item) { return item.x + 6; }},
         {"a loop that counts down", "uint sum = 0;\nfor (int i = x; i >= -3; i -= 3) sum += 2;\nRESULT = sum;",
          [](const Item& item) { return 2 * (item.x / 3 + 2); }},
         {"&& and || with side effects",
          "uint calls = 0;\nif ((x % 2 == 0 && ++calls) || (x % 3 == 0 && (calls += 10))) calls += 100;\nRESULT = "
          "calls;",
          [](const Item& item) { return item.x % 2 == 0   ? 101U
                                        : item.x % 3 == 0 ? 110U
                                                          : 0U; }}})};
}

COMPILER_PROBE("compiler.goto", Tier::full, "goto leaves nested loops, and jumps forwards and back", c99_rule,
               "kernels that use goto") {
    return apart({{"goto out of nested loops", R"(
uint i, j, found = 99;
for (i = 0; i < 6; i++)
  for (j = 0; j < 6; j++)
    if (i * j % 11 == x % 13) { found = i * 6 + j; goto done; }
done:
RESULT = found;)",
                   [](const Item& item) { return first_pair(item.x % 13); }},
                  {"goto backwards", R"(
uint steps = 0;
again:
if (x == 1) goto done;
x = x % 2 == 0 ? x / 2 : 3 * x + 1;
steps++;
goto again;
done:
RESULT = steps;)",
                   [](const Item& item) { return collatz_steps(item.x); }}});
}

COMPILER_PROBE("compiler.switch", Tier::full, "switch takes the right case, and falls through", c99_rule,
               "kernels that use switch") {
    return {
        together({{"a switch that falls through", R"(
uint sum = 0;
switch (x % 6) {
case 0: sum += 1;
case 1: sum += 10; break;
default: sum += 100;
case 4: sum += 1000;
}
RESULT = sum;)",
                   [](const Item& item) { return std::array{11U, 10U, 1100U, 1100U, 1000U, 1100U}.at(item.x % 6); }},
                  {"a switch with sparse cases", R"(
uint chosen = 0;
switch (((int)(x % 5) - 2) * 100000) {
case -200000: chosen = 3; break;
case -100000: chosen = 1; break;
case 100000: chosen = 4; break;
case 200000: chosen = 9; break;
}
RESULT = chosen;)",
                   [](const Item& item) {
                       return std::array{3U, 1U, 0U, 4U, 9U}.at(item.x % 5);
                   }},
                  {"a switch in a loop", R"(
uint sum = 0;
for (uint i = 0; i < x % 7; i++) {
  switch (i % 3) {
  case 0: continue;
  case 1: sum += 10; break;
  default: sum += 100;
  }
  sum++;
}
RESULT = sum;)",
                   [](const Item& item) { return (item.x % 7 + 1) / 3 * 11 + item.x % 7 / 3 * 101; }}})};
}

COMPILER_PROBE("compiler.calls", Tier::full, "Functions get their arguments, and return their results", c99_rule,
               "kernels that call functions in this way") {
    return {
        together(
            {{"a function that is not inlined", "RESULT = weigh(x, -3, 300, 2.0f, (uint2)(x, 5));",
              [](const Item& item) { return item.x * 7 + 597; },
              "__attribute__((noinline)) uint weigh(uint a, char b, ushort c, float d, uint2 e) {\n"
              "  return a * 2 + b + c * (uint)d + e.x * e.y;\n}"},
             {"pointers to a caller's variables",
              "uint one = x, other = 5;\nadd_both(&one, &other);\n"
              "add_both(&one, &one);\nRESULT = one * 1000 + other;",
              [](const Item& item) { return (item.x + 5) * 4000 + item.x + 10; },
              "void add_both(uint *a, uint *b) { *a += *b; *b += *a; }"},
             {"a return from a loop in a function", "RESULT = root_of(x) * 100 + root_of(me);",
              [](const Item& item) {
                  const auto root_of = [](Word square) { return static_cast<Word>(std::sqrt(square)); };
                  return root_of(item.x) * 100 + root_of(item.me);
              },
              "uint root_of(uint square) {\n  for (uint i = 1;; i++)\n    if (i * i > square) return i - 1;\n}"},
             {"work-item functions in a callee", "RESULT = position() + x;",
              [](const Item& item) { return item.id * 1000 + item.me + item.x; },
              "__attribute__((noinline)) uint position(void) { return get_global_id(0) * 1000 + get_local_id(0); }"}}),
        together({{"a kernel that calls a kernel", "triple(spare, x);\nRESULT = spare[id];",
                   [](const Item& item) { return 3 * item.x; },
                   "kernel void triple(global uint *to, uint value) { to[get_global_id(0)] = 3 * value; }"}})};
}

} // namespace cldoctor::compiler
