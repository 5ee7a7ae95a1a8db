#include "layer/includes.hpp"

#include "opencl/build_options.hpp"
#include "system/files.hpp"
#include "text/tokens.hpp"

namespace cldoctor::trace {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_headers = 1000;
constexpr std::size_t largest_header = std::size_t{16} << 20;

/// What follows each "#include", up to the end of its line.
std::vector<std::string_view> included_in(std::string_view text) {
    std::vector<std::string_view> operands;
    for (const Tokens& line : contains(text, "include") ? token_lines(text) : std::vector<Tokens>()) {
        if (directive_of(line) == "include" && line.size() > 2) {
            const std::string_view rest(line[2].data(), text.data() + text.size());
            operands.push_back(rest.substr(0, rest.find('\n')));
        }
    }
    return operands;
}

bool is_literal(std::string_view operand) { return operand[0] == '"' || operand[0] == '<'; }

class HeaderSearch {
public:
    HeaderSearch(const std::map<std::string, std::string>& given, std::map<std::string, std::string>& headers)
        : given_(given), headers_(headers) {}

    /// `folder` is that of the file which holds the text.
    std::string rewritten(std::string_view text, const fs::path& folder) {
        std::string result;
        const char* copied = text.data();
        for (const std::string_view operand : included_in(text)) {
            const std::size_t end = is_literal(operand) ? operand.find_first_of("\">", 1) : std::string_view::npos;
            if (const std::string name =
                    end != std::string_view::npos ? take(std::string(operand.substr(1, end - 1)), folder) : "";
                !name.empty()) {
                result.append(copied, operand.data()).append("\"" + name + "\"");
                copied = operand.data() + end + 1;
                found_any = true;
            }
            needs_disk = needs_disk || !is_literal(operand);
        }
        return result.append(copied, text.data() + text.size());
    }

    std::vector<fs::path> folders;
    bool found_any = false;
    bool needs_disk = false;

private:
    /// Returns the header's new name, or nothing if there is no such file.
    std::string take(const std::string& name, const fs::path& beside) {
        if (const auto embedded = given_.find(name); embedded != given_.end()) {
            return add("given " + name, embedded->second, beside);
        }
        std::vector<fs::path> places{beside};
        places.insert(places.end(), folders.begin(), folders.end());
        for (const fs::path& place : places) {
            std::error_code unreadable;
            if (const fs::path file = place / Path(name); fs::is_regular_file(file, unreadable)) {
                return add(system::real_path(file.string()), system::read_start(file, largest_header),
                           file.parent_path());
            }
        }
        return "";
    }

    std::string add(const std::string& origin, const std::string& text, const fs::path& folder) {
        if (!names_.contains(origin) && headers_.size() < most_headers) {
            const std::string name = plain_file_name(std::to_string(headers_.size() + 1) + "-" + file_name(origin));
            names_[origin] = name;
            std::string& header = headers_[name];
            header = rewritten(text, folder);
        }
        return names_.contains(origin) ? names_[origin] : "";
    }

    const std::map<std::string, std::string>& given_;
    std::map<std::string, std::string>& headers_;
    std::map<std::string, std::string> names_; ///< By where each came from.
};

} // namespace

CompilationUnit gather_headers(const CompilationUnit& unit, const std::map<std::string, std::string>& given,
                               std::map<std::string, std::string>& headers) {
    HeaderSearch search(given, headers);
    std::error_code gone;
    const fs::path here = fs::current_path(gone);
    const Strings words = option_words(unit.options);
    Strings kept;
    bool quoted = false;
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (!words[index].starts_with("-I")) {
            kept.push_back(words[index]);
            continue;
        }
        std::string folder = words[index] == "-I" && index + 1 < words.size() ? words[++index] : words[index].substr(2);
        quoted = std::erase(folder, '"') > 0 || quoted;
        search.folders.push_back(here / Path(folder));
    }
    const std::string source = search.rewritten(unit.source, here);
    // Some drivers refuse the quotes, so they are kept.
    const auto include = [&](const std::string& folder) {
        kept.push_back(quoted ? "-I\"" + folder + "\"" : "-I " + folder);
    };
    if (search.found_any || quoted) {
        include(header_folder);
    }
    for (const fs::path& folder : search.needs_disk ? search.folders : std::vector<fs::path>()) {
        include(folder.string());
    }
    return {source, join(kept, " ")};
}

} // namespace cldoctor::trace
