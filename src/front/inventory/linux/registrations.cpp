#include "front/inventory/registrations.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "system/files.hpp"
#include "text/pattern.hpp"

namespace cldoctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* standard_folder = "/etc/OpenCL/vendors";

Registration read_registration(const std::string& path, bool in_effect) {
    Registration registration{
        .source = path, .in_effect = in_effect, .writable = system::may_write(fs::path(path).parent_path())};
    std::error_code error;
    const fs::file_type type = fs::status(path, error).type();
    if (std::error_code ignored; error && fs::is_symlink(path, ignored)) {
        registration.flaw = Flaw::broken_link;
        registration.flaw_text =
            error == std::errc::too_many_symbolic_link_levels
                ? "is a symbolic link that leads round in a loop"
                : "is a symbolic link to " + fs::read_symlink(path, ignored).string() + ", which cannot be reached";
    } else if (type == fs::file_type::fifo) {
        registration.flaw = Flaw::fifo;
        registration.flaw_text = "is a FIFO, on which ocl-icd waits for ever";
    } else if (!error && type != fs::file_type::regular) {
        registration.flaw = Flaw::not_a_file;
        registration.flaw_text = type == fs::file_type::directory ? "is a folder" : "is a device or a socket";
    } else if (const std::string bytes = system::read_start(path, largest_registration + 1, error); error) {
        registration.flaw = Flaw::unreadable;
        registration.flaw_text = "cannot be read: " + error.message();
    } else if (const std::string line = bytes.substr(0, bytes.find('\n'));
               bytes.size() <= line.size() + 1 && line.starts_with('/') && system::path_exists(line)) {
        // However odd the name looks, there is such a file.
        registration.content = bytes;
        registration.library = line.substr(0, line.find('\0'));
    } else {
        read_registration_text(bytes, registration);
    }
    return registration;
}

/// Renaming is how people and package managers switch a registration off.
bool is_set_aside(const std::string& name) {
    static const Pattern marks(
        R"(.*([._-](disabled?|off|bak|backup|old|orig|save|sw[op]|broken|ignore|dpkg-\w+|ucf-\w+|rpm\w+|pac\w+)([._-]?\d+)?|~))",
        true);
    return marks.matches(name);
}

void add_folder(const std::string& folder, bool in_effect, const Loader& loader, std::vector<Registration>& found) {
    for (const std::string& path : system::entries_of(folder)) {
        const std::string name = file_name(path);
        if (name.ends_with(".icd") && (name != ".icd" || loader.family != LoaderFamily::ocl_icd)) {
            found.push_back(read_registration(path, in_effect));
        } else if (in_effect && !is_set_aside(name)) {
            Registration stray = read_registration(path, false);
            const bool names_library = contains(file_name(stray.library), ".so") &&
                                       (stray.library.starts_with('/') || !contains(stray.library, " "));
            if (!stray.library.empty() && (names_library || boost::algorithm::icontains(name, ".icd"))) {
                stray.flaw = Flaw::wrong_name;
                stray.flaw_text = "is not read, because its name is not of the form NAME.icd";
                found.push_back(stray);
            }
        }
    }
}

Registration named_by(const std::string& variable, const std::string& library, bool in_effect) {
    return {.source = variable + "=" + library, .is_file = false, .library = library, .in_effect = in_effect};
}

/// A variable's value as the most lenient loader reads it.
void add_place(const std::string& variable, const std::string& place, const Loader& loader, const Lookup& lookup,
               std::vector<Registration>& found) {
    const bool chosen = lookup.variable == variable;
    const bool lenient = loader.family == LoaderFamily::ocl_icd || loader.family == LoaderFamily::unknown;
    if (system::is_folder(place)) {
        add_folder(place, chosen && (loader.family != LoaderFamily::early_khronos || place.ends_with('/')), loader,
                   found);
    } else if (place.ends_with(".icd")) {
        const fs::path in_default = fs::path(lookup_of(loader, {}).place) / place;
        const std::string file = !contains(place, "/") && system::path_exists(in_default) ? in_default.string() : place;
        if (system::path_exists(file)) {
            found.push_back(read_registration(fs::absolute(file).string(), chosen && lenient));
        }
    } else if (contains(file_name(place), ".so") || system::path_exists(place)) {
        found.push_back(named_by(variable, place, chosen && lenient));
    }
}

} // namespace

Lookup lookup_of(const Loader& loader, const Variables& variables) {
    const bool assumed = loader.family == LoaderFamily::unknown;
    Lookup lookup{.place = loader.default_folder.empty() ? standard_folder : loader.default_folder,
                  .reads_filenames = assumed || includes(loader.variables, "OCL_ICD_FILENAMES")};
    for (const char* name : {"OPENCL_VENDOR_PATH", "OCL_ICD_VENDORS"}) {
        const auto value = variables.find(name);
        const bool empty_counts = !assumed && loader.family != LoaderFamily::ocl_icd;
        if (value != variables.end() && (assumed || includes(loader.variables, name)) &&
            (!value->second.empty() || empty_counts)) {
            lookup.variable = name;
            lookup.place = value->second;
        }
    }
    return lookup;
}

std::vector<Registration> find_registrations(const Loader& loader, const Variables& variables) {
    const auto value_of = [&](const char* name) { return variables.contains(name) ? variables.at(name) : ""; };
    const Lookup lookup = lookup_of(loader, variables);
    std::vector<Registration> found;
    for (const std::string& library : split(value_of("OCL_ICD_FILENAMES"), ":")) {
        found.push_back(named_by("OCL_ICD_FILENAMES", library, lookup.reads_filenames));
    }
    const char* variable = value_of("OCL_ICD_VENDORS").empty() ? "OPENCL_VENDOR_PATH" : "OCL_ICD_VENDORS";
    if (!value_of(variable).empty()) {
        add_place(variable, value_of(variable), loader, lookup, found);
    }
    if (lookup.variable.empty()) {
        add_folder(lookup.place, true, loader, found);
        for (const char* folder :
             {standard_folder, "/usr/share/OpenCL/vendors", "/usr/local/etc/OpenCL/vendors",
              "/usr/local/share/OpenCL/vendors", "/etc/opencl/vendors", "/etc/OpenCL/vendor", "/etc/OpenCL"}) {
            if (system::real_path(folder) != system::real_path(lookup.place)) {
                add_folder(folder, false, loader, found);
            }
        }
    }
    // The variable may name the default folder, or one library twice.
    std::ranges::stable_sort(found, std::greater{}, &Registration::in_effect);
    Strings seen;
    std::erase_if(found, [&](const Registration& registration) {
        const std::size_t before = seen.size();
        add_once(seen, fs::path(registration.source).lexically_normal().string());
        return seen.size() == before;
    });
    return found;
}

std::vector<Layer> find_layers(const Loader& loader, const Variables& variables) {
    const auto value_of = [&](const char* name) { return variables.contains(name) ? variables.at(name) : ""; };
    // Loaders got the folder and its variable in the same release.
    const bool reads_folder = includes(loader.variables, "OPENCL_LAYER_PATH");
    const fs::path usual = fs::path(lookup_of(loader, {}).place).parent_path() / "layers";
    Strings files =
        system::entries_of(value_of("OPENCL_LAYER_PATH").empty() ? usual.string() : value_of("OPENCL_LAYER_PATH"));
    std::ranges::sort(files);
    std::vector<Layer> layers;
    for (const std::string& file : files) {
        if (file.ends_with(".lay")) {
            const std::string text = system::read_start(file, largest_registration);
            layers.push_back({file, text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0)), reads_folder,
                              system::may_write(folder_of(file))});
        }
    }
    for (const std::string& library : split(value_of("OPENCL_LAYERS"), ":")) {
        layers.push_back({"OPENCL_LAYERS", library, includes(loader.variables, "OPENCL_LAYERS")});
    }
    return layers;
}

} // namespace cldoctor
