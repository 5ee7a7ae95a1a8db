#include "front/commands/sanitize/source_files.hpp"

#include "system/files.hpp"

namespace cldoctor {
namespace {

constexpr int deepest_folder = 3;
constexpr std::size_t most_entries_searched = 20000;

/// Without what the layer changes, and what a program may add or drop as it reads a file.
Strings comparable_lines(std::string_view text) {
    text.remove_prefix(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    Strings lines = split(text, "\r\n");
    std::erase_if(lines, [](const std::string& line) { return contains(line, "#") && contains(line, "include"); });
    return lines;
}

void add_kernel_files(const std::filesystem::path& folder, Strings& files) {
    std::error_code error;
    std::filesystem::recursive_directory_iterator entry(
        folder, std::filesystem::directory_options::skip_permission_denied, error);
    for (std::size_t count = 0; !error && entry != end(entry) && count < most_entries_searched;
         entry.increment(error), ++count) {
        if (entry.depth() >= deepest_folder || entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        }
        if (includes({".cl", ".ocl", ".clc", ".opencl"}, entry->path().extension().string())) {
            files.push_back(entry->path().lexically_normal().string());
        }
    }
}

} // namespace

std::optional<std::string> SourceFiles::file_holding(const std::string& source) {
    if (!candidates_) {
        const std::filesystem::path folder = request_.program.parent_path();
        Strings& files = candidates_.emplace(request_.arguments);
        for (const auto& place : {std::filesystem::path("."), folder,
                                  folder / ".." / "share" / split(file_name(request_.program.string()), "-").at(0)}) {
            add_kernel_files(place, files);
        }
    }
    const auto [entry, is_new] = found_.try_emplace(source);
    const Strings wanted = is_new ? comparable_lines(source) : Strings();
    for (const std::string& file : is_new ? *candidates_ : Strings()) {
        std::error_code unreadable;
        if (!entry->second && std::filesystem::is_regular_file(Path(file), unreadable) &&
            comparable_lines(system::read_start(file, 2 * source.size() + 4096)) == wanted) {
            entry->second = file;
        }
    }
    return entry->second;
}

} // namespace cldoctor
