#include "front/inventory/machine.hpp"

#include "system/host.hpp"
#include "system/windows/win32.hpp"

namespace cldoctor {

Machine describe_machine(const std::filesystem::path& /*root*/) {
    auto* const wine_version = system::function_in<const char*()>(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    const system::Kernel kernel = system::running_kernel();
    return {.system = wine_version != nullptr ? std::string("Wine ") + wine_version() : "Windows",
            .kernel = kernel.release,
            .architecture = kernel.architecture,
            .family = "windows",
            .sandbox = wine_version != nullptr ? "wine" : "",
            .privileged = system::is_privileged()};
}

} // namespace cldoctor
