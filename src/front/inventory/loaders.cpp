#include "front/inventory/loaders.hpp"

#include "front/harness/queries.hpp"
#include "front/inventory/libraries.hpp"
#include "system/files.hpp"
#include "system/library.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t largest_loader = std::size_t{4} << 20;

Loader examine_loader(Harness& harness, const std::string& name, int bits) {
    Loader loader = identify_loader(harness, name, bits);
    // The dynamic linker's message starts with the file, where it found one.
    if (const std::string blamed = loader.load_error.substr(0, loader.load_error.find(": "));
        loader.path.empty() && has_folder(blamed) && file_name(blamed).starts_with(file_name(name))) {
        loader.path = blamed;
    }
    if (loader.load_error.empty()) {
        read_loader_habits(system::read_start(loader.path, largest_loader), loader);
    }
    return loader;
}

std::vector<FoundLibrary> loader_files() {
    const std::string versioned = system::loader_name();
    std::vector<FoundLibrary> files = find_libraries(versioned);
    std::ranges::copy(find_libraries(versioned.substr(0, versioned.rfind('.'))), std::back_inserter(files));
    return files;
}

} // namespace

void read_loader_habits(std::string_view image, Loader& loader) {
    for (const std::string name :
         {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OCL_ICD_DEFAULT_PLATFORM",
          "OCL_ICD_PLATFORM_SORT", "OCL_ICD_ASSUME_ICD_EXTENSION", "OPENCL_LAYERS", "OPENCL_LAYER_PATH"}) {
        if (contains(image, name)) {
            loader.variables.push_back(name);
        }
    }
    constexpr std::string_view folder_end = "OpenCL/vendors";
    for (auto at = image.find(folder_end); at != std::string_view::npos && loader.default_folder.empty();
         at = image.find(folder_end, at + 1)) {
        auto start = at;
        while (start > 0 && static_cast<unsigned char>(image[start - 1]) >= ' ') {
            --start;
        }
        // The text may follow other data with no terminator between them.
        if (start = image.find('/', start); start < at) {
            loader.default_folder = image.substr(start, at + folder_end.size() - start);
        }
    }
    if (contains(image.substr(0, 128), "Wine builtin DLL") || contains(image.substr(0, 128), "Wine placeholder DLL")) {
        loader.family = LoaderFamily::wine;
    } else if (contains(image, "OCL Icd free software")) {
        loader.family = LoaderFamily::ocl_icd;
    } else if (contains(image, "Khronos OpenCL ICD Loader") || contains(image, "OCL_ICD_ENABLE_TRACE")) {
        loader.family = LoaderFamily::khronos;
    } else if (!loader.default_folder.empty() || contains(image, R"(Khronos\OpenCL\Vendors)")) {
        loader.family = LoaderFamily::early_khronos;
    }
}

Loader find_loader_in_use(Harness& harness, int bits, const std::optional<std::string>& chosen) {
    Loader loader = examine_loader(harness, chosen.value_or(system::loader_name()), bits);
    loader.in_use = true;
    loader.found_by = chosen ? "option" : "search";
    if (chosen) {
        loader.path = *chosen;
    }
    return loader;
}

std::vector<Loader> find_other_loaders(Harness& harness, const Loader& in_use) {
    std::vector<Loader> loaders;
    Strings seen{system::real_path(in_use.path)};
    for (const FoundLibrary& file : loader_files()) {
        if (file.bits == in_use.bits && !includes(seen, system::real_path(file.path))) {
            seen.push_back(system::real_path(file.path));
            Loader& loader = loaders.emplace_back(examine_loader(harness, file.path, file.bits));
            loader.path = file.path;
            loader.found_by = name_of(file.origin);
        }
    }
    return loaders;
}

} // namespace cldoctor
