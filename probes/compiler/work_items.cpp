#include <fmt/core.h>

#include "cases.hpp"

namespace cldoctor::compiler {
namespace {

/// The last two are out of range for every launch, which the specification gives answers for too.
constexpr Word axes_asked = 5;

/// One work-item's position along one axis of a launch.
struct Position {
    Word index = 0; ///< Counted from the offset.
    Word global_size = 1;
    Word local_size = 1;
    Word offset = 0;
};

struct WorkItemFunction {
    const char* name;
    Word (*answer)(const Position&);
};

constexpr std::array<WorkItemFunction, 7> work_item_functions{{
    {"get_global_size", [](const Position& at) { return at.global_size; }},
    {"get_global_id", [](const Position& at) { return at.offset + at.index; }},
    {"get_global_offset", [](const Position& at) { return at.offset; }},
    {"get_local_size", [](const Position& at) { return at.local_size; }},
    {"get_local_id", [](const Position& at) { return at.index % at.local_size; }},
    {"get_num_groups", [](const Position& at) { return at.global_size / at.local_size; }},
    {"get_group_id", [](const Position& at) { return at.index / at.local_size; }},
}};

/// Each work-item writes get_work_dim(), and then what each function gives for each axis.
KernelTest work_item_test(const std::vector<Position>& axes, const std::vector<WorkItemFunction>& functions) {
    const std::size_t words = 1 + functions.size() * axes_asked;
    std::string source = fmt::format(R"(kernel void work(global uint *out, global const uint *in) {{
  size_t item = 0;
  for (uint axis = get_work_dim(); axis-- > 0;)
    item = item * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
  out += min(item, (size_t)in[1]) * {};
  *out++ = get_work_dim();
)",
                                     words);
    for (const WorkItemFunction& function : functions) {
        source +=
            fmt::format("  for (uint axis = 0; axis < {}; axis++) *out++ = {}(axis);\n", axes_asked, function.name);
    }
    Launch sizes;
    Word items = 1;
    for (const Position& axis : axes) {
        sizes.global_size.push_back(axis.global_size);
        sizes.local_size.push_back(axis.local_size);
        sizes.offset.push_back(axis.offset);
        items *= axis.global_size;
    }
    std::vector<Word> answer;
    for (Word item = 0; item < items; ++item) {
        answer.push_back(static_cast<Word>(axes.size()));
        for (const WorkItemFunction& function : functions) {
            for (Word axis = 0, rest = item; axis < axes_asked; ++axis) {
                Position position = axis < axes.size() ? axes[axis] : Position{};
                position.index = rest % position.global_size;
                rest /= position.global_size;
                answer.push_back(function.answer(position));
            }
        }
    }
    KernelTest test = test_of_words("the work-item functions", source + "}\n", 0, 0, answer);
    // A wrong id must not lead the kernel past the output.
    test.launch.arguments[1].bytes = bytes_of({0, items - 1});
    test.launch.global_size = sizes.global_size;
    test.launch.local_size = sizes.local_size;
    test.launch.offset = sizes.offset;
    const auto function_at = [=](std::size_t index) {
        return functions[(std::max<std::size_t>(index % words, 1) - 1) / axes_asked];
    };
    const auto axis_at = [=](std::size_t index) { return (index % words - 1) % axes_asked; };
    test.construct_at = [=](std::size_t index) {
        return index % words == 0
                   ? "get_work_dim"
                   : function_at(index).name + std::string(axis_at(index) < 3 ? "" : " past the third dimension");
    };
    test.place_at = [=](std::size_t index) {
        return fmt::format("{} in work-item {} of a launch in {}",
                           index % words == 0 ? "get_work_dim()"
                                              : fmt::format("{}({})", function_at(index).name, axis_at(index)),
                           index / words, counted(axes.size(), "dimension"));
    };
    test.narrowed_to = [=](std::size_t index) { return Tests{work_item_test(axes, {function_at(index)})}; };
    return test;
}

} // namespace

COMPILER_PROBE("builtin.work-item", Tier::standard,
               "The work-item functions describe the launch, and give 0 or 1 for a dimension that it lacks",
               "Work-Item Functions", "kernels that call these functions in this way") {
    const std::vector functions(work_item_functions.begin(), work_item_functions.end());
    return {work_item_test({{0, 4, 2, 3}, {0, 6, 3, 5}, {0, 2, 2, 7}}, functions),
            work_item_test({{0, 8, 4, 9}}, functions)};
}

} // namespace cldoctor::compiler
