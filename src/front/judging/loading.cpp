// A bundle comes from someone else. All that a worker would rely on is checked here, so that a damaged launch cannot
// make a driver or a kernel look guilty.

#include <charconv>
#include <set>

#include <fmt/core.h>

#include "front/judging/bundle.hpp"
#include "front/judging/soundness.hpp"
#include "front/judging/variants.hpp"
#include "system/archive.hpp"
#include "text/tokens.hpp"
#include "json/reading.hpp"

namespace cldoctor::verify {
namespace {

using system::UnreadableArchive;

constexpr std::size_t most_saved_launches = 100;

/// The size with which a reproducer makes a buffer or sets a value from this file, as in `, 512, load("file")`.
std::optional<std::size_t> size_in_reproducer(std::string_view program, const std::string& file) {
    const std::size_t end = program.find(fmt::format(", load({})", c_string(file)));
    const std::size_t start = end == std::string_view::npos ? end : program.rfind(' ', end);
    std::size_t size = 0;
    const bool is_number = start != std::string_view::npos &&
                           std::from_chars(&program[start + 1], &program[end], size).ptr == &program[end];
    return is_number && size > 0 ? std::optional(size) : std::nullopt;
}

/// One launch's folder.
class LaunchReader {
public:
    LaunchReader(const Files& files, std::string folder) : files_(files), folder_(std::move(folder)) {}

    SavedLaunch read(std::size_t& room) {
        try {
            names_ = parse_saved_launch(contents(launch_file));
            check_limits(names_);
            SavedLaunch saved = names_;
            for_each_stored_text(saved, [&](std::string& text, const std::string& /*usual_name*/, bool is_source) {
                const std::string& found = contents(text);
                // Many arguments can name one file.
                if (found.size() > room) {
                    throw UnreadableReport(fmt::format("names files of over {} MiB", 2 * largest_bundle >> 20));
                }
                room -= found.size();
                check_against_record(text, found, is_source);
                text = found;
            });
            check_against_each_other(saved);
            check_soundness(saved, names_.launch);
            if (names_.is_edited) {
                add_once(edited, folder_ + launch_file);
            }
            // They are those of another launch.
            if (!edited.empty()) {
                saved.answers.clear();
                saved.has_one_result = false;
            }
            return saved;
        } catch (const UnreadableReport& error) {
            refuse(launch_file, error.what());
        } catch (const UnsoundLaunch& error) {
            refuse(error.file.empty() ? launch_file : error.file, fmt::format("is damaged: {}", error.what()));
        }
    }

    Strings edited;

private:
    [[noreturn]] void refuse(const std::string& file, const std::string& flaw) const {
        throw UnreadableArchive(fmt::format("cannot be used, since {}{} {}", folder_, file, flaw));
    }

    [[nodiscard]] const std::string& contents(const std::string& file) const {
        const auto found = files_.find(folder_ + file);
        if (found == files_.end()) {
            refuse(file, "is missing");
        }
        return found->second;
    }

    /// A source may be edited, and nothing else may.
    void check_against_record(const std::string& file, const std::string& found, bool is_source) {
        const auto record = names_.files.find(file);
        if (record == names_.files.end()) {
            return;
        }
        const StoredFile now = record_of(found, is_source);
        if (now.size == record->second.size && now.crc32 == record->second.crc32) {
            return;
        }
        if (!is_source) {
            refuse(file, now.size == record->second.size ? "is damaged: it has not the checksum with which it was saved"
                                                         : fmt::format("is damaged: it has {}, and was saved with {}",
                                                                       counted(now.size, "byte"), record->second.size));
        }
        if (found.find('\0') != std::string::npos) {
            refuse(file, "is damaged, or is not in UTF-8: it holds null bytes");
        }
        const Tokens tokens = tokens_in(found);
        if (now.size < record->second.size && std::ranges::count(tokens, "{") > std::ranges::count(tokens, "}")) {
            refuse(file, "is cut short: it is shorter than it was saved, and ends inside braces");
        }
        add_once(edited, folder_ + file);
    }

    /// The first bundles have no records. There the answers and the reproducer tell how long an argument was.
    void check_against_each_other(const SavedLaunch& saved) const {
        const auto reproducer = files_.find(folder_ + reproducer_file);
        std::size_t output = 0;
        for (std::size_t index = 0; index < saved.launch.arguments.size(); ++index) {
            const LaunchArgument& argument = saved.launch.arguments[index];
            const std::string& file = names_.launch.arguments[index].bytes;
            const std::size_t size = argument.bytes.size();
            const bool may_be_stated =
                !names_.files.contains(file) && reproducer != files_.end() && argument.kind != ArgumentKind::image;
            const auto stated = may_be_stated ? size_in_reproducer(reproducer->second, file) : std::nullopt;
            if (stated && *stated != size) {
                refuse(file, fmt::format("is damaged: it has {}, and {} gives it {}", counted(size, "byte"),
                                         reproducer_file, *stated));
            }
            for (std::size_t answer = 0; answer < saved.answers.size() && argument.read_back; ++answer) {
                const Strings& outputs = saved.answers[answer].outputs;
                if (output >= outputs.size() || outputs[output].size() == size || file.empty()) {
                    continue;
                }
                // A file is likelier to be cut than to grow.
                const std::string& other = names_.answers[answer].outputs[output];
                const bool is_cut = size < outputs[output].size() && !stated;
                refuse(is_cut ? file : other,
                       fmt::format("is damaged: answers have the sizes of the arguments, but {} has {} and {} has {}",
                                   file, counted(size, "byte"), other, outputs[output].size()));
            }
            output += argument.read_back ? 1 : 0;
        }
    }

    const Files& files_;
    std::string folder_;
    SavedLaunch names_; ///< With the names of its files in place of their contents.
};

void keep_only_standard_options(Launch& launch) {
    Launch::for_each_unit(launch,
                          [](const std::string&, std::string& options) { options = standard_options(options); });
    if (launch.link_options) {
        const bool is_library = launch.kernel.empty() && contains(*launch.link_options, "-create-library");
        launch.link_options = is_library ? "-create-library" : standard_options(*launch.link_options);
    }
}

/// Those that have a launch.json, and those whose number says that they should.
Strings launch_folders(const Files& files) {
    std::set<std::string> found;
    for (const auto& [name, contents] : files) {
        const std::size_t start = std::string_view(launches_folder).size();
        const std::size_t end = name.find_first_not_of("0123456789", start);
        if (name.ends_with(std::string("/") + launch_file)) {
            found.insert(name.substr(0, name.rfind('/') + 1));
        } else if (end != std::string::npos && end > start && name[end] == '/') {
            found.insert(name.substr(0, end + 1));
        }
    }
    Strings folders(found.begin(), found.end());
    std::ranges::stable_sort(folders, {}, &std::string::size);
    return folders;
}

} // namespace

std::vector<SavedLaunch> load_launches(const Files& files, Strings* edited) {
    const Strings folders = launch_folders(files);
    if (folders.size() > most_saved_launches) {
        throw UnreadableArchive(fmt::format("has more than {} launches", most_saved_launches));
    }
    std::vector<SavedLaunch> launches;
    std::size_t room = 2 * largest_bundle;
    for (const std::string& folder : folders) {
        LaunchReader reader(files, folder);
        keep_only_standard_options(launches.emplace_back(reader.read(room)).launch);
        if (edited != nullptr) {
            edited->insert(edited->end(), reader.edited.begin(), reader.edited.end());
        }
    }
    return launches;
}

std::vector<SavedLaunch> load_bundle(const std::string& path, Strings* edited) {
    try {
        return load_launches(system::is_folder(path) ? system::read_folder(path, launches_folder, largest_bundle)
                                                     : system::read_zip(path, launches_folder, largest_bundle),
                             edited);
    } catch (const std::bad_alloc&) {
        throw UnreadableArchive(too_large_for_memory);
    }
}

} // namespace cldoctor::verify
