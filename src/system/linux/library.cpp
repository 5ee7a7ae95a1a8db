#include "system/library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace cldoctor::system {

std::string loader_name() { return "libOpenCL.so.1"; }

bool is_loader_file(const std::string& path) { return file_name(path).starts_with("libOpenCL."); }

std::string cxx_runtime_name() { return "libstdc++.so.6"; }

Library::Library(const std::string& name, Binding binding) {
    const int when = binding == Binding::now ? RTLD_NOW : RTLD_LAZY;
    handle_ = dlopen(name.c_str(), when | (binding == Binding::program ? RTLD_GLOBAL : RTLD_LOCAL));
    if (handle_ == nullptr) {
        error_ = dlerror();
    }
}

void* Library::symbol(const char* name) const { return dlsym(handle_, name); }

std::string Library::path() const {
    link_map* map = nullptr;
    return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

std::string library_at(const void* address) {
    Dl_info info{};
    return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "";
}

Strings loaded_libraries() {
    Strings paths;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* list) {
            if (contains(info->dlpi_name, "/")) {
                static_cast<Strings*>(list)->emplace_back(info->dlpi_name);
            }
            return 0;
        },
        &paths);
    return paths;
}

} // namespace cldoctor::system
