#include "system/shared_memory.hpp"

#include "system/windows/win32.hpp"

namespace cldoctor::system {

SharedMemory::SharedMemory(std::size_t size) : size_(size) {
    SECURITY_ATTRIBUTES inheritable{sizeof(inheritable), nullptr, TRUE};
    handle_ = reinterpret_cast<std::intptr_t>(
        CreateFileMappingW(INVALID_HANDLE_VALUE, &inheritable, PAGE_READWRITE, 0, static_cast<DWORD>(size), nullptr));
    map();
}

SharedMemory::SharedMemory(std::intptr_t handle, std::size_t size) : handle_(handle), size_(size) { map(); }

SharedMemory::~SharedMemory() {
    UnmapViewOfFile(data_);
    CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

void SharedMemory::map() {
    data_ = MapViewOfFile(reinterpret_cast<HANDLE>(handle_), FILE_MAP_WRITE, 0, 0, size_);
    if (data_ == nullptr) {
        throw_last_error("cannot map shared memory");
    }
}

void SharedMemory::withhold_from_forks() {
    SetHandleInformation(reinterpret_cast<HANDLE>(handle_), HANDLE_FLAG_INHERIT, 0);
}

} // namespace cldoctor::system
