#include <bit>

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

const std::string record_type = "typedef struct { uchar tag; uint3 position; ushort count; uint pair[2]; } Record;";

} // namespace

COMPILER_PROBE("compiler.structs", Tier::full, "Structs have the specified layout, and are copied and passed whole",
               "Alignment of Types", "kernels that use structs") {
    KernelTest by_value = test_of_words("a struct as a kernel's argument",
                                        R"(typedef struct { uchar tag; uint word; ushort count; uint2 pair; } Settings;
kernel void work(global uint *out, global const uint *in, Settings given) {
  out[0] = given.tag;
  out[1] = given.word;
  out[2] = given.count;
  out[3] = given.pair.y;
}
)",
                                        1, 1, {0x11, 0x22222222, 0x3333, 0x55555555});
    by_value.launch.arguments.push_back(
        {ArgumentKind::value, bytes_of({0xeeeeee11, 0x22222222, 0xeeee3333, 0xeeeeeeee, 0x44444444, 0x55555555})});
    return {
        together(
            {{"the layout of a struct", R"(
global Record *record = (global Record *)spare;
global char *start = (global char *)record;
RESULT = sizeof(Record) * 1000000 + ((global char *)&record->position - start) * 10000 +
         ((global char *)&record->count - start) * 100 + ((global char *)record->pair - start);)",
              [](const Item&) { return 48163236U; }, record_type},
             {"a packed struct", R"(
global const Packed *packed = (global const Packed *)in + me;
RESULT = packed->word + sizeof(Packed);)",
              [](const Item& item) {
                  const Word start = 5 * item.me + 1;
                  const std::uint64_t both = std::uint64_t{input_word(start / 4 + 1)} << 32 | input_word(start / 4);
                  return static_cast<Word>(both >> start % 4 * 8) + 5;
              },
              "typedef struct __attribute__((packed)) { uchar tag; uint word; } Packed;"},
             {"copying a struct", R"(
Record records[2] = {{1, (uint3)(2, 3, 4), 5, {6, 7}}, {8}};
records[x % 2].pair[1] = x;
Record copy = records[me % 2];
records[me % 2].tag = 0;
RESULT = copy.tag + copy.position.z * 10 + copy.count * 100 + copy.pair[1] * 1000;)",
              [](const Item& item) {
                  const Word last = item.x % 2 == item.me % 2 ? item.x : item.me % 2 == 0 ? 7 : 0;
                  return (item.me % 2 == 0 ? 541 : 8) + last * 1000;
              },
              record_type},
             {"passing and returning a struct", R"(
Span span = {x, {1, 2, 3}}, wider = widened(span);
RESULT = span.start + span.sizes[2] * 1000 + wider.start * 10000 + wider.sizes[2];)",
              [](const Item& item) { return item.x + 3000 + (item.x + 1) * 10000 + 6; },
              "typedef struct { uchar start; ushort sizes[3]; } Span;\n"
              "__attribute__((noinline)) Span widened(Span span) { span.start++; span.sizes[2] *= 2; return span; }"}}),
        by_value};
}

COMPILER_PROBE("compiler.unions", Tier::full, "A union or as_type reads the same bytes as another type",
               "Reinterpreting Data as Another Type", "kernels that reinterpret data") {
    const auto float_bits = [](const Item& item) { return std::bit_cast<Word>(static_cast<float>(item.x)); };
    return {together(
        {{"a union of bytes and a word", R"(
union { uint word; uchar bytes[4]; } both;
both.word = 0x01020304;
both.bytes[me % 4] = x;
RESULT = both.word;)",
          [](const Item& item) {
              const Word shift = item.me % 4 * 8;
              return (0x01020304 & ~(0xffU << shift)) | item.x << shift;
          }},
         {"a union of a float and a word",
          "union { float real; uint word; } both;\nboth.real = x;\nRESULT = both.word;", float_bits},
         {"a union of a vector and an array", R"(
union { uint4 vector; uint words[4]; } both;
both.vector = (uint4)(1, 2, 3, 4) * x;
RESULT = both.words[me % 4];)",
          [](const Item& item) { return (item.me % 4 + 1) * item.x; }},
         {"a union's initial value", "union { ushort first; uint word; } both = {x};\nRESULT = both.first;",
          [](const Item& item) { return item.x; }},
         {"as_uint", "RESULT = as_uint((float)x);", float_bits},
         {"as_float", "RESULT = as_float(0x4b000000 + x) - 8388608.0f;", [](const Item& item) { return item.x; }}})};
}

COMPILER_PROBE("compiler.address-spaces", Tier::full, "Pointers reach global, constant and private memory",
               "Address Space Qualifiers", "kernels that use pointers in this way") {
    return {together(
        {{"a table in constant memory", "constant ushort *row = primes[x % 2];\nRESULT = row[me % 3] + word[me % 5];",
          [](const Item& item) {
              return std::array{2U, 3U, 5U, 7U, 11U, 13U}.at(item.x % 2 * 3 + item.me % 3) +
                     static_cast<Word>("table"[item.me % 5]);
          },
          "constant ushort primes[2][3] = {{2, 3, 5}, {7, 11, 13}};\nconstant char word[] = \"table\";"},
         {"byte stores to global memory", R"(
global uchar *bytes = (global uchar *)(spare + id);
bytes[me % 4] = x;
bytes[(me + 2) % 4] = 1;
RESULT = spare[id];)",
          [](const Item& item) { return item.x << item.me % 4 * 8 | 1U << (item.me + 2) % 4 * 8; }},
         {"a choice between pointers", R"(
spare[128 + id] = 500;
global const uint *chosen = x % 2 == 0 ? in : spare + 128;
RESULT = chosen[id];)",
          [](const Item& item) { return item.x % 2 == 0 ? item.x : 500; }},
         {"pointers that may alias", R"(
global uint *one = spare + 256 + 2 * id, *other = one + x % 2;
*one = 1;
*other = 2;
RESULT = *one * 10 + (other - one);)",
          [](const Item& item) { return item.x % 2 == 0 ? 20U : 11U; }},
         {"a pointer into a private array", R"(
uint words[8] = {0}, *place = words + x % 8, **indirect = &place;
**indirect = x;
RESULT = words[me % 8];)",
          [](const Item& item) { return item.x % 8 == item.me % 8 ? item.x : 0; }}})};
}

} // namespace cldoctor::compiler
