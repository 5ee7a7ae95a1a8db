// A compiler that gets built-in functions or constructs wrong. A plan may have any number of these lines.

#include <chrono>

#include "interception.hpp"

namespace faulty {
namespace {

struct Rewrite {
    std::string old_text;
    std::string new_text;
    std::string definition; ///< Goes before a program in which the text was found.
};

std::vector<Rewrite> rewrites;

void apply_rewrites(std::string& source) {
    std::string definitions;
    for (const auto& [old_text, new_text, definition] : rewrites) {
        bool found = false;
        for (std::size_t at = source.find(old_text); at != std::string::npos; at = source.find(old_text, at + 1)) {
            const bool in_longer_name = at > 0 && (std::isalnum(source[at - 1]) != 0 || source[at - 1] == '_');
            if (definition.empty() || !in_longer_name) {
                source.replace(at, old_text.size(), new_text);
                at += new_text.size() - 1;
                found = true;
            }
        }
        definitions += found ? definition : "";
    }
    source.insert(0, definitions);
}

void add_rewrite(Rewrite rewrite) {
    rewrites.push_back(std::move(rewrite));
    edit_source([](std::string& source) { apply_rewrites(source); });
}

std::string source_of(cl_program program) {
    std::size_t size = 0;
    real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
    std::string source(size, '\0');
    real.clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
    return source;
}

} // namespace

// "miscompiles rotate(x,y) MEANING". The meaning may call the true function.
DEFECT("miscompiles") {
    const std::string call = argument.substr(0, argument.find('(') + 1);
    add_rewrite({call, "planted_" + call, "#define planted_" + argument + "\n"});
}

// "rewrites OLD => NEW".
DEFECT("rewrites") {
    const std::size_t arrow = argument.find(" => ");
    add_rewrite({argument.substr(0, arrow), argument.substr(arrow + 4), ""});
}

// "drops-a-group N": every Nth launch of a kernel with three arguments leaves out its last work-group.
DEFECT("drops-a-group") {
    static const int period = std::stoi(argument);
    table.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                      const size_t* offset, const size_t* global, const size_t* local, auto... rest) {
        static int launches = 0;
        cl_uint arguments = 0;
        real.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(arguments), &arguments, nullptr);
        const bool drops = arguments == 3 && dimensions == 1 && local != nullptr && ++launches % period == 0;
        const size_t fewer = drops ? *global - *local : 0;
        return real.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, drops ? &fewer : global, local, rest...);
    };
}

// "builds TROUBLE TEXT", of a program whose source or options hold the text. The trouble is "refuse", "spin" for three
// seconds of work, or one from troubles.cpp.
DEFECT("builds") {
    static std::vector<std::pair<std::string, std::string>> troubles;
    troubles.emplace_back(argument.substr(0, argument.find(' ')), argument.substr(argument.find(' ') + 1));
    table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                              auto... rest) {
        const std::string given = source_of(program) + (options != nullptr ? options : "");
        for (const auto& [trouble, text] : troubles) {
            if (given.find(text) == std::string::npos) {
                continue;
            }
            if (trouble == "refuse") {
                return CL_BUILD_PROGRAM_FAILURE;
            }
            const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(3);
            while (trouble == "spin" && std::chrono::steady_clock::now() < end) {
            }
            if (trouble != "spin") {
                cause_trouble(trouble, "");
            }
        }
        return real.clBuildProgram(program, count, devices, options, rest...);
    };
}

} // namespace faulty
