// The folders are layers, and includes point only from a later one to an earlier one.

#include "support/sandbox.hpp"

namespace cldoctor::testing {
namespace {

/// In the order of docs/architecture.md. A file belongs to the longest of these that its path starts with.
const Strings layers =
    split("src/text src/ledger src/queue reports/model reports/json reports/render reports/compare reports/redaction "
          "src/system src/opencl src/protocol src/c_source src/layer src/layer/stand_in src/worker src/worker/stress "
          "probes src/front/knowledge src/front/harness src/front/inventory src/front/launches probes/compiler "
          "src/front/kernel_model src/front/facts src/front/judging src/front/remedies src/front/rules "
          "src/front/commands src/front/cli",
          " ");

/// Empty for what the programs share.
std::string program_of(const std::string& path) {
    return path.starts_with("src/front/") || path.starts_with("probes/compiler/") ? "front"
           : path.starts_with("src/worker/") || path.starts_with("probes/")       ? "worker"
           : path.starts_with("src/layer/")                                       ? "layer"
                                                                                  : "";
}

std::size_t layer_of(const std::string& path) {
    std::size_t found = layers.size();
    for (std::size_t index = 0; index < layers.size(); ++index) {
        if (path.starts_with(layers[index] + "/") &&
            (found == layers.size() || layers[index].size() > layers[found].size())) {
            found = index;
        }
    }
    return found;
}

/// Where the compiler finds what a file includes, relative to the root.
std::string resolve(const fs::path& root, const std::string& from, const std::string& name) {
    for (const std::string& folder :
         Strings{folder_of(from), "src", "reports", "src/ledger/include", "src/queue/include"}) {
        if (fs::exists(root / folder / name)) {
            return (fs::path(folder) / name).lexically_normal().string();
        }
    }
    return name;
}

Strings wrong_includes(const fs::path& root) {
    Strings wrong;
    for (const char* top : {"src", "reports", "probes"}) {
        for (const auto& entry : fs::recursive_directory_iterator(root / top)) {
            const std::string file = entry.path().lexically_relative(root).string();
            for (const std::string& line :
                 split(entry.is_regular_file() ? system::read_start(entry.path()) : "", "\n")) {
                const std::string included =
                    line.starts_with("#include \"") ? resolve(root, file, split(line, "\"").at(1)) : "";
                const bool is_of_another = !program_of(included).empty() && program_of(included) != program_of(file);
                if (!included.empty() &&
                    (layer_of(file) == layers.size() || layer_of(included) > layer_of(file) || is_of_another)) {
                    wrong.push_back(file + " includes " + included);
                }
            }
        }
    }
    std::ranges::sort(wrong);
    return wrong;
}

} // namespace

TEST_CASE("layout: includes point one way") { CHECK(wrong_includes(SOURCE_FOLDER) == Strings{}); }

TEST_CASE(
    "layout: an include that points back or into another program is noticed, and so is a folder that is no layer") {
    const Sandbox box;
    box.write("src/front/harness/harness.hpp", "#include \"model/report.hpp\"\n#include \"worker/seam.hpp\"\n");
    box.write("src/worker/seam.hpp", "");
    box.write("reports/model/report.hpp", "");
    box.write("probes/probe.cpp", "#include \"front/harness/harness.hpp\"\n");
    box.write("src/new/thing.cpp", "#include \"model/report.hpp\"\n");
    CHECK(wrong_includes(folder_of(box.path("src"))) ==
          Strings{"probes/probe.cpp includes src/front/harness/harness.hpp",
                  "src/front/harness/harness.hpp includes src/worker/seam.hpp",
                  "src/new/thing.cpp includes reports/model/report.hpp"});
}

} // namespace cldoctor::testing
