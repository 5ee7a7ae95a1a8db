#include <fstream>
#include <numeric>
#include <random>

#include "fixture.hpp"
#include "queue/program_file.hpp"

namespace cldoctor::queue::testing {
namespace {

Array<cl_int> counting_array(Extent shape, cl_int first) {
    Ints values(shape.count());
    std::iota(values.begin(), values.end(), first);
    return {shape, values};
}

} // namespace

TEST_CASE_METHOD(BothJoins, "buffers: allocated at first use or explicitly, freed by scope or explicitly") {
    const int before = spy::memory_objects;
    {
        const Buffer<cl_int> buffer(8);
        CHECK_FALSE(buffer.is_allocated());
        buffer.fill(1);
        CHECK(spy::memory_objects == before + 1);
        buffer.release();
        CHECK(spy::memory_objects == before);
        buffer.allocate(context);
        CHECK(buffer.is_allocated());
        CHECK(buffer.queue().fill(2).observe([&] { buffer.release(); }).fill(3).get_value(7).run() == 3);
    }
    CHECK(spy::memory_objects == before);
    CHECK(refuses([] { Buffer<cl_int>(0); }, "at least one element"));
    CHECK(refuses([] { Buffer<cl_int>({SIZE_MAX / 2, 3}); }, "more elements"));
}

TEST_CASE_METHOD(BothJoins, "buffers: values and runs, with offsets") {
    const Buffer<cl_int> buffer(6);
    const Buffer<cl_int> other(6);
    const Ints borrowed{7, 8};
    Ints part(2);
    cl_int value = 0;
    const auto chain = buffer.queue()
                           .fill(1)
                           .write(Ints{4, 5}, 1)
                           .write(std::span(borrowed), 4)
                           .write(9, 3)
                           .write(Ints{}, 6)
                           .read(part, 2)
                           .read(value, 5);
    CHECK((other.queue().fill(0) * chain.observe([&] { ++value; }) + buffer.queue().copy_to(other, 1, 2, 3).get())
              .run() == Ints{1, 4, 5, 9, 7, 8});
    CHECK(part == Ints{5, 9});
    CHECK(value == 9);
    CHECK(other.get(1) == Ints{0, 4, 5, 9, 0});
    other.copy_to(buffer);
    buffer.write(-1, 5);
    buffer.read(part, 4);
    CHECK(part == Ints{9, -1});
    CHECK(refuses([&] { buffer.write(Ints(3), 4); }, "3 elements at (4) do not lie inside a buffer of 6"));
    CHECK(refuses([&] { (void)buffer.get_value(-1); }, "do not lie inside"));
    CHECK(refuses([&] { buffer.copy_to(other, 0, 1); }, "do not lie inside"));
}

TEST_CASE_METHOD(BothJoins, "buffers: boxes in two and three dimensions") {
    const Buffer<cl_int> plane({4, 3});
    plane.write(counting_array({4, 3}, 0));
    plane.write(counting_array({2, 2}, 20), {1, 1});
    plane.fill(-1, {3, 0}, {1, 2});
    CHECK(plane.get() == Ints{0, 1, 2, -1, 4, 20, 21, -1, 8, 22, 23, 11});
    CHECK(plane.get_array({2, 1}).values() == Ints{21, -1, 23, 11});
    CHECK(plane.get({3, 1}, 2) == Ints{-1, 8});
    const Buffer<cl_int> cube({3, 4, 5});
    cube.write(counting_array({3, 4, 5}, 100));
    plane.copy_to(cube, {1, 1}, {1, 2, 3}, {2, 2});
    Array<cl_int> corner({2, 2, 2});
    cube.read(corner, {1, 2, 3});
    CHECK(corner.values() == Ints{20, 21, 22, 23, 155, 156, 158, 159});
    CHECK(cube.get_array()(2, 3, 4) == 159);
    CHECK(cube.get_value({0, 1, 1}) == 115);
    CHECK(refuses([&] { plane.write(corner); }, "2 x 2 x 2 elements at (0, 0) do not lie inside a buffer of 4 x 3"));
    CHECK(refuses([&] { plane.fill(0, {3, 0}, {2, 2}); }, "do not lie inside"));
}

TEST_CASE_METHOD(BothJoins, "buffers: elements of any size can be filled") {
    using Triple = std::array<char, 3>;
    const Buffer<Triple> buffer(5);
    buffer.queue().fill(Triple{'a', 'b', 'c'}).fill(Triple{'x', 'y', 'z'}, 3).run();
    CHECK(buffer.get(2, 2) == std::vector<Triple>{{'a', 'b', 'c'}, {'x', 'y', 'z'}});
}

TEST_CASE_METHOD(BothJoins, "kernels: one to three dimensions, with offsets and local sizes") {
    const Kernel locate = test_program()["locate"];
    const Buffer<cl_int> out({4, 4, 4});
    out.fill(0);
    locate.launch(Range(2).in_groups_of(2).from(1), out, Local{64});
    locate.queue()
        .launch(Range(2, 1).in_groups_of({1, 1}).from({0, 1}), out, Local{64})
        .then(host([] {}))
        .launch(Range(4, 1, 1).in_groups_of({4, 1, 1}).from({0, 3, 3}), out, Local{64})
        .launch(0, out, Local{64})
        .run();
    CHECK(out.get(0, 8) == Ints{0, 102, 102, 0, 201, 201, 0, 0});
    CHECK(out.get(59) == Ints{0, 304, 304, 304, 304});
    host([&] { return advance; }).launch(host([] { return 2; }), out, 7).run();
    CHECK(out.get(0, 3) == Ints{7, 211, 102});
    CHECK(refuses([] { (void)test_program()["absent"]; }, "no kernel \"absent\""));
    CHECK(refuses([&] { advance.launch(1, out); }, "takes 2 arguments, and was given 1"));
    CHECK(refuses([&] { advance.launch(1, out, cl_long{1}); }, "argument 1 of kernel \"advance\""));
    CHECK(refuses([&] { advance.launch(Range(2).in_groups_of({1, 1}), out, 1); }, "dimensions"));
}

TEST_CASE_METHOD(BothJoins, "programs: the log is in the error, and binaries are saved and loaded") {
    CHECK(refuses([] { Program("__kernel void k() { no_such_name = 1; }"); }, "no_such_name"));
    const std::filesystem::path file = std::filesystem::temp_directory_path() / "program.bin";
    Program("\xef\xbb\xbf__kernel void set(__global int* out) {\r\n *out = VALUE; }\r\n", "-DVALUE=42").save(file);
    const Buffer<cl_int> out(1);
    Program::load(file)["set"].launch(1, out);
    CHECK(out.get_value() == 42);
    detail::SavedProgram saved = detail::read_program_file(file);
    saved.made_by[3] = "0.1 of another day";
    detail::write_program_file(file, saved);
    CHECK(
        refuses([&] { Program::load(file); }, "was made for " + saved.made_by[2] + " with driver 0.1 of another day"));
    std::filesystem::resize_file(file, 100);
    CHECK(refuses([&] { Program::load(file); }, file.string() + " is cut short"));
    std::filesystem::remove(file);
    CHECK(refuses([&] { Program::load(file); }, "No such file"));
    CHECK(refuses([&] { test_program().save(file / "below"); }, "cannot write"));
}

TEST_CASE("programs: a file of format 1 opens, and any damage to one is refused") {
    const detail::SavedProgram stored = detail::read_program_file(SOURCE_FOLDER "/tests/stored/program-1.bin");
    CHECK(stored ==
          detail::SavedProgram{{"platform", "OpenCL 3.0", "device", "1.0"}, "-DX", std::string("bi\0n\r\n", 6)});
    const std::string bytes = detail::encode(stored);
    std::mt19937 engine(1); // NOLINT(cert-msc51-cpp): the same cases each time
    for (std::size_t position = 0; position < bytes.size(); ++position) {
        std::string damaged = bytes;
        damaged[position] = static_cast<char>(damaged[position] ^ static_cast<char>(1 + engine() % 255));
        CHECK_THROWS_AS(detail::decode(damaged), Error);
        CHECK_THROWS_AS(detail::decode(bytes.substr(0, position)), Error);
    }
    CHECK(refuses([&] { detail::decode(bytes.substr(0, 11) + '\2' + bytes.substr(12)); }, "format version 2"));
    CHECK(refuses([&] { detail::decode(bytes.substr(0, 7) + bytes.substr(8)); }, "copied as text"));
    CHECK(refuses([] { detail::decode("__kernel"); }, "not a saved program"));
}

TEST_CASE_METHOD(BothJoins, "kernels: a number is converted to a real parameter, and refused by an integer one") {
    const Kernel store =
        Program(context, "kernel void store(global float* out, float x, int n) { *out = x * n; }")["store"];
    const Buffer<cl_float> out(1);
    store.launch(1, out, 3, 2);
    CHECK(out.get_value() == 6);
    store.launch(1, out, 0.25, 2);
    CHECK(out.get_value() == 0.5F);
    CHECK(refuses([&] { store.launch(1, out, 1.0F, 2.0F); }, "argument 2 of kernel \"store\" is an integer"));
    CHECK(refuses([&] { store.launch(1, out, 1.0F, cl_short{2}); }, "-51 (CL_INVALID_ARG_SIZE)"));
}

} // namespace cldoctor::queue::testing
