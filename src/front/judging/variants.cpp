#include "front/judging/variants.hpp"

#include <cmath>
#include <numeric>

#include <CL/cl.h>
#include <boost/algorithm/string/replace.hpp>

#include "front/judging/traits.hpp"
#include "opencl/build_options.hpp"
#include "text/pattern.hpp"
#include "text/tokens.hpp"

namespace cldoctor::verify {
namespace {

constexpr std::string_view no_contraction = "#pragma OPENCL FP_CONTRACT OFF\n";
constexpr std::string_view linear_filter = "CLK_FILTER_LINEAR";

const Strings relaxing_options{"-cl-mad-enable",       "-cl-no-signed-zeros",   "-cl-unsafe-math-optimizations",
                               "-cl-finite-math-only", "-cl-fast-relaxed-math", "-cl-denorms-are-zero"};

bool is_about_contraction(const Tokens& line) {
    return directive_of(line) == "pragma" &&
           (std::ranges::count(line, "FP_CONTRACT") > 0 || (line.size() > 4 && line[2] == "clang" && line[3] == "fp"));
}

/// Calls `change(text)` for each source and each header.
void change_texts(Launch& launch, const std::function<void(std::string&)>& change) {
    if (launch.form == ProgramForm::source) {
        Launch::for_each_unit(launch, [&](std::string& source, const std::string& /*options*/) { change(source); });
    }
    std::ranges::for_each(launch.headers, [&](auto& header) { change(header.second); });
}

/// Drivers split options differently, so no piece of an operand may look like an option itself.
bool is_plain_operand(std::string operand) {
    std::erase(operand, '"');
    static const Pattern option_like(R"((^|\s)(-[A-Za-z-]|@)|\\\s|\\$)");
    return option_like.search(operand).empty();
}

} // namespace

std::string standard_options(const std::string& options) {
    static const Pattern standard(
        "-cl-(std=(CL[1-3]\\.[0-2]|CLC\\+\\+[0-9.]*)|single-precision-constant|opt-disable|"
        "fp32-correctly-rounded-divide-sqrt|kernel-arg-info|uniform-work-group-size)|-w|-Werror");
    const Strings words = option_words(options);
    Strings kept;
    for (std::size_t index = 0; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (word.starts_with("-D") || word.starts_with("-I")) {
            const bool is_apart = word.size() == 2 && index + 1 < words.size();
            const std::string operand = is_apart ? words[++index] : word.substr(2);
            if (!operand.empty() && is_plain_operand(operand)) {
                kept.push_back(word.substr(0, 2) + (is_apart ? " " : "") + operand);
            }
        } else if (includes(relaxing_options, word) || standard.matches(word)) {
            kept.push_back(word);
        }
    }
    return join(kept, " ");
}

bool has_option(const Launch& launch, std::string_view start) {
    bool found = false;
    Launch::for_each_unit(launch, [&](const std::string& /*source*/, const std::string& options) {
        found = found || std::ranges::any_of(option_words(options),
                                             [&](const std::string& word) { return word.starts_with(start); });
    });
    return found;
}

Launch with_option(Launch launch, const std::string& option) {
    if (!has_option(launch, option)) {
        Launch::for_each_unit(launch, [&](const std::string& /*source*/, std::string& options) {
            options += (options.empty() ? "" : " ") + option;
        });
    }
    return launch;
}

Launch with_prelude(Launch launch, const std::string& lines) {
    Launch::for_each_unit(launch, [&](std::string& source, const std::string& /*options*/) {
        if (launch.form == ProgramForm::source && !source.starts_with(lines)) {
            source.replace(0, source.starts_with("\xef\xbb\xbf") ? 3 : 0, lines + "#line 1\n");
        }
    });
    return launch;
}

Launch portable(Launch launch, const Implementation& own) {
    Launch::for_each_unit(launch, [&](const std::string& /*source*/, std::string& options) {
        options = standard_options(options);
        boost::replace_all(options, std::string("-I\"") + header_folder + "\"", std::string("-I ") + header_folder);
    });
    if (launch.link_options && !launch.kernel.empty()) {
        launch.link_options = standard_options(*launch.link_options);
    }
    if (launch.form == ProgramForm::source && !has_option(launch, "-cl-std=") && own.claims.language > 10) {
        launch = with_option(std::move(launch), compiler::language_option(own.claims.language));
    }
    return with_option(without_options(std::move(launch), {"-Werror", "-w"}), "-cl-kernel-arg-info");
}

Launch with_fixed_groups(Launch launch) {
    if (launch.local_size.empty()) {
        std::size_t room = 64;
        for (const std::size_t items : launch.global_size) {
            std::size_t side = room;
            while (items % side != 0) {
                --side;
            }
            launch.local_size.push_back(side);
            room /= side;
        }
    }
    return launch;
}

bool has_relaxed_maths(const Launch& launch) {
    return std::ranges::any_of(relaxing_options, [&](const std::string& option) {
        return has_option(launch, option) || contains(launch.link_options.value_or(""), option);
    });
}

bool forbids_contraction(const Launch& launch) {
    const std::string text = all_text_of(launch);
    bool starts_so = true;
    Launch::for_each_unit(launch, [&](const std::string& source, const std::string& /*options*/) {
        starts_so = starts_so && source.starts_with(no_contraction);
    });
    return starts_so &&
           std::ranges::count_if(token_lines(text), is_about_contraction) == std::ssize(launch.other_units) + 1;
}

Launch with_strict_maths(Launch launch) {
    change_texts(launch, [](std::string& text) {
        for (const Tokens& line : token_lines(text)) {
            const std::string_view pragma = is_about_contraction(line) ? text_of(line) : "";
            std::fill_n(text.begin() + (pragma.empty() ? 0 : pragma.data() - text.data()), pragma.size(), ' ');
        }
    });
    return without_options(with_prelude(std::move(launch), std::string(no_contraction)), relaxing_options);
}

bool has_filtering(const Launch& launch) {
    return has_token(all_text_of(launch), linear_filter) || contains(launch.options, linear_filter) ||
           std::ranges::any_of(launch.arguments, [](const LaunchArgument& each) {
               return each.kind == ArgumentKind::sampler && each.sampler.filter == CL_FILTER_LINEAR;
           });
}

Launch without_filtering(Launch launch) {
    change_texts(launch, [](std::string& text) { boost::replace_all(text, linear_filter, "CLK_FILTER_NEAREST"); });
    for (LaunchArgument& argument : launch.arguments) {
        argument.sampler.filter = argument.kind == ArgumentKind::sampler ? CL_FILTER_NEAREST : 0;
    }
    return launch;
}

Launch filled_with(Launch launch, char byte) {
    for (LaunchArgument& argument : launch.arguments) {
        for (const ByteRange& gap : argument.unwritten) {
            argument.bytes.replace(gap.start, gap.size, gap.size, byte);
        }
    }
    return launch;
}

Launch in_reverse_order(Launch launch) {
    return with_prelude(std::move(launch),
                        R"(#define get_local_id(axis) (get_local_size(axis) - 1 - get_local_id(axis))
#define get_group_id(axis) (get_num_groups(axis) - 1 - get_group_id(axis))
#define get_global_id(axis) (2 * get_global_offset(axis) + get_global_size(axis) - 1 - get_global_id(axis))
)");
}

std::size_t group_count(const Launch& launch) {
    std::size_t count = 1;
    for (std::size_t axis = 0; axis < launch.local_size.size(); ++axis) {
        count *= (launch.global_size[axis] + launch.local_size[axis] - 1) / launch.local_size[axis];
    }
    return count;
}

Launch without_arguments(const Launch& launch) {
    return {launch.source,      launch.options,      launch.headers,    launch.kernel,
            launch.global_size, launch.local_size,   launch.offset,     {},
            launch.form,        launch.link_options, launch.other_units};
}

Launch with_sizes(Launch launch, const Sizes& sizes) {
    std::tie(launch.global_size, launch.local_size, launch.offset) =
        std::tie(sizes.global_size, sizes.local_size, sizes.offset);
    return launch;
}

std::vector<Sizes> parts_of(const Launch& launch, bool uses_groups, const std::vector<double>& fractions) {
    const Sizes whole = with_fixed_groups(with_sizes({}, launch));
    const std::size_t axes = whole.global_size.size();
    std::vector<Launch> smaller;
    const auto add = [&](const std::vector<std::size_t>& local, std::size_t group, std::size_t groups) {
        Launch part = whole;
        part.local_size = part.global_size = local;
        part.global_size.front() = std::min(local.front() * groups, whole.global_size.front());
        part.offset.resize(axes);
        for (std::size_t axis = 0; axis < axes; ++axis) {
            const std::size_t along = std::max<std::size_t>(whole.global_size[axis] / whole.local_size[axis], 1);
            part.offset[axis] += group % along * whole.local_size[axis];
            group /= along;
        }
        const auto is_same = [&](const Launch& other) {
            return other.global_size == part.global_size && other.offset == part.offset;
        };
        if (part.global_size != whole.global_size && std::ranges::none_of(smaller, is_same)) {
            smaller.push_back(std::move(part));
        }
    };
    const std::size_t groups = group_count(whole);
    if (!uses_groups) {
        add(std::vector<std::size_t>(axes, 1), 0, 1);
    }
    add(whole.local_size, 0, 1);
    std::size_t items = 1;
    std::ranges::for_each(whole.global_size, [&](std::size_t along) { items *= along; });
    for (const double fraction : fractions) {
        std::size_t item =
            std::min(static_cast<std::size_t>(std::llround(fraction * static_cast<double>(items))), items - 1);
        std::size_t group = 0;
        for (std::size_t axis = 0, step = 1; axis < axes; item /= whole.global_size[axis++]) {
            group += item % whole.global_size[axis] / whole.local_size[axis] * step;
            step *= std::max<std::size_t>(whole.global_size[axis] / whole.local_size[axis], 1);
        }
        add(whole.local_size, group, 1);
    }
    add(whole.local_size, groups - 1, 1);
    add(whole.local_size, 0, 4);
    return smaller;
}

} // namespace cldoctor::verify
