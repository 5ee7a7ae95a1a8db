#include "front/launches/statements.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "c_source/call_source.hpp"

namespace cldoctor::compiler {
namespace {

/// Gives the calls of a launch to CallSource, with made-up handles.
class LaunchCalls {
public:
    LaunchCalls(const Launch& launch, const Launch* files) : launch_(launch), files_(files) {
        context_ = call<cl_context>(api::clCreateContext{nullptr, 1, &device_});
        auto* const program = files != nullptr ? build_from_files() : build();
        if (launch.kernel.empty()) {
            return;
        }
        queue_ = call<cl_command_queue>(api::clCreateCommandQueue{context_, device_});
        auto* const kernel = call<cl_kernel>(api::clCreateKernel{program, launch.kernel.c_str()});
        for (cl_uint index = 0; index < launch.arguments.size(); ++index) {
            set_argument(kernel, index);
        }
        const auto or_null = [](const auto& sizes) { return sizes.empty() ? nullptr : sizes.data(); };
        if (launch.sets_variables()) {
            call(api::clEnqueueTask{queue_, call<cl_kernel>(api::clCreateKernel{program, setting_kernel})});
        }
        call(api::clEnqueueNDRangeKernel{queue_, kernel, static_cast<cl_uint>(launch.global_size.size()),
                                         or_null(launch.offset), launch.global_size.data(),
                                         or_null(launch.local_size)});
        call(api::clFinish{queue_});
    }

    void add(const std::string& line) {
        SourceLine needs;
        symbols_.complete(needs);
        for (const std::string& declaration : needs.declarations) {
            append(lines_, split("static " + declaration, "\n"));
        }
        needs.arrays.merge(arrays_);
        arrays_ = needs.arrays;
        lines_.push_back(line);
    }

    void read_into_output(std::size_t index) {
        const LaunchArgument& argument = launch_.arguments[index];
        const std::array<std::size_t, 3> origin{};
        symbols_.bind_memory(word_of(this), 1, fmt::format("output = malloc({})", argument.bytes.size()));
        if (argument.kind == ArgumentKind::image) {
            call(api::clEnqueueReadImage{queue_, memory_.at(index), CL_TRUE, origin.data(),
                                         argument.image.region().data(), 0, 0, this});
        } else {
            call(api::clEnqueueReadBuffer{queue_, memory_.at(index), CL_TRUE, 0, argument.bytes.size(), this});
        }
    }

    [[nodiscard]] Strings lines() const {
        Strings all;
        for (const auto& [array, length] : arrays_) {
            all.push_back(fmt::format("{}[{}];", array, length));
        }
        append(all, lines_);
        return all;
    }

private:
    template <class Handle = void*, class Arguments> Handle call(Arguments arguments) {
        Call made(Arguments::entry, {});
        made.replace(arguments);
        CallSource source(symbols_, made, 0, "NULL");
        source.returned(from_word<void*>(++last_handle_));
        add(fmt::format("MUST({});", source.text()));
        return from_word<Handle>(last_handle_);
    }

    cl_program build() {
        const char* source = launch_.source.c_str();
        auto* const program = call<cl_program>(api::clCreateProgramWithSource{context_, 1, &source});
        const std::string& options = launch_.options;
        if (launch_.headers.empty()) {
            add(fmt::format("MUST(status = build(program[0], {}));", c_string(options)));
        } else {
            const auto& [name, text] = *launch_.headers.begin();
            const std::size_t folder = options.find(header_folder);
            add(fmt::format("MUST(status = build_with_header(program[0], {}, {}, {}, {}));",
                            c_string(options.substr(0, folder)),
                            c_string(options.substr(folder + std::string_view(header_folder).size())), c_string(name),
                            symbols_.text(text)));
        }
        return program;
    }

    /// The headers lie in a folder beside the program.
    cl_program build_from_files() {
        std::vector<cl_program> units;
        Launch::for_each_unit(*files_, [&](const std::string& file, const std::string& options) {
            const std::string name = symbols_.fresh("program", "cl_program");
            symbols_.bind_handle(++last_handle_, "program", name);
            units.push_back(from_word<cl_program>(last_handle_));
            add(fmt::format("MUST({} = load_{}(context[0], {}));", name, name_of(launch_.form), c_string(file)));
            add(fmt::format("MUST(status = {}({}, {}));", launch_.link_options ? "compile" : "build", name,
                            c_string(boost::replace_all_copy(options, header_folder, "headers"))));
        });
        return launch_.link_options
                   ? call<cl_program>(api::clLinkProgram{context_, 1, &device_, launch_.link_options->c_str(),
                                                         static_cast<cl_uint>(units.size()), units.data()})
                   : units.front();
    }

    cl_mem make_memory(const LaunchArgument& argument, void* data) {
        constexpr std::array<cl_mem_flags, 3> access{0, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
        const cl_mem_flags flags = access.at(static_cast<std::size_t>(argument.access)) | CL_MEM_COPY_HOST_PTR;
        const ImageShape& image = argument.image;
        const cl_image_format format{image.channel_order, image.channel_type};
        cl_image_desc shape{image.type, image.width, image.height, image.depth, image.layers};
        if (argument.kind == ArgumentKind::buffer || image.type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
            shape.buffer = call<cl_mem>(api::clCreateBuffer{context_, flags, argument.bytes.size(), data});
            return image.type == 0 ? shape.buffer : call<cl_mem>(api::clCreateImage{context_, 0, &format, &shape});
        }
        return image.type != 0 ? call<cl_mem>(api::clCreateImage{context_, flags, &format, &shape, data})
               : image.depth == 0
                   ? call<cl_mem>(api::clCreateImage2D{context_, flags, &format, image.width, image.height, 0, data})
                   : call<cl_mem>(api::clCreateImage3D{context_, flags, &format, image.width, image.height, image.depth,
                                                       0, 0, data});
    }

    void set_argument(cl_kernel kernel, cl_uint index) {
        const LaunchArgument& argument = launch_.arguments[index];
        const std::span bytes(reinterpret_cast<const std::uint8_t*>(argument.bytes.data()), argument.bytes.size());
        void* const data = bytes.empty() ? nullptr : const_cast<std::uint8_t*>(bytes.data());
        if (data != nullptr) {
            symbols_.bind_memory(word_of(data), bytes.size(),
                                 files_ != nullptr ? fmt::format("load({})", c_string(files_->arguments[index].bytes))
                                                   : "(void*)" + symbols_.bytes(bytes, SIZE_MAX).value());
        }
        if (argument.kind == ArgumentKind::value || argument.kind == ArgumentKind::local) {
            call(api::clSetKernelArg{kernel, index, std::max(bytes.size(), argument.local_size), data});
            return;
        }
        void* handle = nullptr;
        if (const auto& [normalized, addressing, filter] = argument.sampler; argument.kind == ArgumentKind::sampler) {
            handle = call(api::clCreateSampler{context_, normalized ? 1U : 0U, addressing, filter});
        } else {
            handle = memory_[index] = argument.shares ? memory_.at(*argument.shares) : make_memory(argument, data);
        }
        if (argument.part) {
            const cl_buffer_region region{argument.part->start, argument.part->size};
            handle = call(api::clCreateSubBuffer{memory_[index], 0, CL_BUFFER_CREATE_TYPE_REGION, &region});
        }
        // The size of a handle is that of the machine that builds the program.
        add(fmt::format("MUST(status = clSetKernelArg(kernel[0], {0}, sizeof({1}), &{1}));", index,
                        symbols_.handle(word_of(handle))));
    }

    const Launch& launch_;
    const Launch* files_;
    std::uint64_t last_handle_ = 2;
    cl_device_id device_ = from_word<cl_device_id>(2);
    Symbols symbols_{1, 2};
    cl_context context_ = nullptr;
    cl_command_queue queue_ = nullptr;
    std::map<std::size_t, cl_mem> memory_; ///< By argument.
    std::map<std::string, int> arrays_;
    Strings lines_;
};

Strings value_checks(const KernelTest& test) {
    constexpr std::size_t longest_line = 110;
    Strings lines{"static const struct Expected expected[] = {", ""};
    std::size_t count = 0;
    for (const auto& [offset, type, allowed] : test.expectations) {
        const auto& [one, other] = allowed.ranges;
        const Allowed::Range& second = allowed.count > 1 ? other : one;
        const char kind = is_real(type) ? 'f' : is_signed(type) ? 'i' : 'u';
        const std::string row = allowed.count == 1 && one.least == one.most && kind != 'f'
                                    ? fmt::format("IS({}, {}, {:#x}),", offset, size_of(type), one.least)
                                    : fmt::format("{{{}, {}, '{}', {{{:#x}, {:#x}, {:#x}, {:#x}}}}},", offset,
                                                  size_of(type), kind, one.least, one.most, second.least, second.most);
        if (allowed.count > 0) {
            lines.resize(lines.size() + (lines.back().size() + row.size() > longest_line ? 1 : 0));
            lines.back() += (lines.back().empty() ? "" : " ") + row;
            ++count;
        }
    }
    append(lines, {"};", fmt::format("DO(expect_values(output, expected, {}));", count)});
    return count > 0 ? lines : Strings();
}

Strings statements_with(const Launch& launch, const Launch* files, const std::map<std::size_t, Strings>& checks) {
    LaunchCalls calls(launch, files);
    if (!checks.empty()) {
        calls.add("unsigned char* output;");
    }
    for (const auto& [argument, lines] : checks) {
        calls.read_into_output(argument);
        std::ranges::for_each(lines, [&](const std::string& line) { calls.add(line); });
    }
    return calls.lines();
}

} // namespace

Strings statements_of(const KernelTest& test) {
    return statements_with(test.launch, nullptr, {{0, value_checks(test)}});
}

Strings launch_statements(const Launch& launch, const Launch& files, const std::map<std::size_t, Strings>& checks) {
    return statements_with(launch, &files, checks);
}

} // namespace cldoctor::compiler
