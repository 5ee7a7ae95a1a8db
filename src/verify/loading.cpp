// A bundle comes from someone else. All that a worker would rely on is checked here, so that a damaged launch cannot
// make a driver look guilty.

#include <CL/cl.h>
#include <fmt/core.h>

#include "system/archive.hpp"
#include "verify/bundle.hpp"
#include "verify/variants.hpp"
#include "json/reading.hpp"

namespace cldoctor::verify {
namespace {

namespace fs = std::filesystem;
using system::UnreadableArchive;

constexpr std::size_t most_saved_launches = 100;
constexpr std::size_t most_saved_items = 1024;
constexpr std::size_t longest_side = std::size_t{1} << 20;

Files read_folder(const std::string& path) {
    Files files;
    std::uintmax_t room = largest_bundle;
    std::error_code error;
    for (const auto& entry : fs::recursive_directory_iterator(Path(path) / launches_folder, error)) {
        if (!entry.is_regular_file() || entry.is_symlink()) {
            continue;
        }
        if (entry.file_size() > room || files.size() == system::most_archive_entries) {
            throw UnreadableArchive(
                fmt::format("holds more than {} MiB or {} files", largest_bundle >> 20, system::most_archive_entries));
        }
        room -= entry.file_size();
        files[entry.path().lexically_relative(Path(path)).generic_string()] =
            system::read_start(entry.path(), static_cast<std::size_t>(entry.file_size()));
    }
    return files;
}

/// Throws unless it holds.
void require(bool holds, const std::string& otherwise) {
    if (!holds) {
        throw UnreadableReport("is damaged: " + otherwise);
    }
}

std::size_t pixel_size(const ImageShape& image) {
    static const std::map<std::uint32_t, std::size_t> packed{
        {CL_UNORM_SHORT_565, 2}, {CL_UNORM_SHORT_555, 2}, {CL_UNORM_INT_101010, 4}, {CL_UNORM_INT_101010_2, 4}};
    static const std::map<std::uint32_t, std::size_t> channels{
        {CL_R, 1},  {CL_A, 1},  {CL_INTENSITY, 1}, {CL_LUMINANCE, 1}, {CL_DEPTH, 1}, {CL_RG, 2},
        {CL_RA, 2}, {CL_Rx, 2}, {CL_RGB, 3},       {CL_RGx, 3},       {CL_sRGB, 3}};
    const Launch alone{.arguments = {{.kind = ArgumentKind::image, .image = image}}};
    return packed.contains(image.channel_type)
               ? packed.at(image.channel_type)
               : size_of(elements_of(alone, {}, 0).type) *
                     (channels.contains(image.channel_order) ? channels.at(image.channel_order) : 4);
}

void check_argument(const Launch& launch, std::size_t index) {
    const LaunchArgument& argument = launch.arguments[index];
    const std::string name = fmt::format("argument {}", index);
    const bool is_memory = argument.kind == ArgumentKind::buffer || argument.kind == ArgumentKind::image;
    require(!argument.shares || (is_memory && *argument.shares < index && !launch.arguments[*argument.shares].shares &&
                                 launch.arguments[*argument.shares].kind == argument.kind),
            name + " shares the memory of no earlier argument");
    const std::size_t size = launch.arguments[argument.shares.value_or(index)].bytes.size();
    require(size > 0 || !(is_memory || argument.kind == ArgumentKind::value), name + " has no contents");
    require(!argument.read_back || (is_memory && !argument.shares), name + " has no memory to read back");
    std::size_t end = 0;
    const auto lies_within = [&](const ByteRange& range) {
        return range.start <= size && range.size <= size - range.start;
    };
    require(!argument.part || lies_within(*argument.part), name + " is a sub-buffer outside its buffer");
    for (const ByteRange& gap : argument.unwritten) {
        require(!argument.shares && gap.start >= end && lies_within(gap), name + " has a range outside its buffer");
        end = gap.start + gap.size;
    }
    if (argument.kind == ArgumentKind::image && !argument.shares) {
        const auto [width, rows, slices] = argument.image.region();
        require(rows <= longest_side && slices <= longest_side && width <= size && width * rows <= size &&
                    width * rows * slices * pixel_size(argument.image) == size,
                name + " has not the size of its image");
    }
}

void check_launch(const SavedLaunch& saved) {
    const Launch& launch = saved.launch;
    const std::size_t axes = launch.global_size.size();
    require(!launch.source.empty(), "it has no source");
    require(launch.kernel.empty() ? launch.arguments.empty() : axes >= 1 && axes <= 3, "it has no global size");
    for (const auto* sizes : {&launch.local_size, &launch.offset}) {
        require(sizes->empty() || sizes->size() == axes, "its sizes differ in their dimensions");
    }
    require(std::ranges::count(launch.global_size, 0U) + std::ranges::count(launch.local_size, 0U) == 0,
            "one of its sizes is 0");
    for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
        check_argument(launch, index);
    }
    for (const SavedAnswer& answer : saved.answers) {
        require(launch.has_outputs(answer.outputs), "an answer has not the sizes of the arguments");
    }
}

SavedLaunch load_launch(const Files& files, const std::string& folder, std::size_t& room) {
    SavedLaunch saved = parse_saved_launch(files.at(folder + launch_file));
    Launch& launch = saved.launch;
    require(std::max({launch.arguments.size(), launch.headers.size(), launch.other_units.size(),
                      saved.answers.size()}) <= most_saved_items,
            fmt::format("it has more than {} arguments, headers, units or answers", most_saved_items));
    for (const auto& [name, file] : launch.headers) {
        require(name == plain_file_name(name) && !name.empty() && name.size() < 256 && !name.starts_with('.'),
                "a header's name is not a plain file name");
    }
    for_each_stored_text(saved, [&](std::string& text, const std::string& /*usual_name*/) {
        const auto file = files.find(folder + text);
        require(file != files.end(), fmt::format("the file \"{}\" is missing", text.substr(0, 100)));
        // Many arguments can name one file.
        require(file->second.size() <= room, fmt::format("it needs more than {} MiB", 2 * largest_bundle >> 20));
        room -= file->second.size();
        text = file->second;
    });
    check_launch(saved);
    Launch::for_each_unit(launch,
                          [](const std::string&, std::string& options) { options = standard_options(options); });
    if (launch.link_options) {
        const bool is_library = launch.kernel.empty() && contains(*launch.link_options, "-create-library");
        launch.link_options = is_library ? "-create-library" : standard_options(*launch.link_options);
    }
    return saved;
}

} // namespace

std::vector<SavedLaunch> load_bundle(const std::string& path) {
    const Files files =
        system::is_folder(path) ? read_folder(path) : system::read_zip(path, launches_folder, largest_bundle);
    Strings folders;
    for (const auto& [name, contents] : files) {
        if (name.ends_with(std::string("/") + launch_file)) {
            folders.push_back(name.substr(0, name.rfind('/') + 1));
        }
    }
    if (folders.size() > most_saved_launches) {
        throw UnreadableArchive(fmt::format("has more than {} launches", most_saved_launches));
    }
    std::ranges::stable_sort(folders, {}, &std::string::size);
    std::vector<SavedLaunch> launches;
    std::size_t room = 2 * largest_bundle;
    for (const std::string& folder : folders) {
        try {
            launches.push_back(load_launch(files, folder, room));
        } catch (const UnreadableReport& error) {
            throw UnreadableArchive(fmt::format("cannot be used, since {}{} {}", folder, launch_file, error.what()));
        }
    }
    return launches;
}

} // namespace cldoctor::verify
