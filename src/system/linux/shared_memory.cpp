#include "system/shared_memory.hpp"

#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cldoctor::system {

SharedMemory::SharedMemory(std::size_t size) : handle_(memfd_create("cldoctor", MFD_CLOEXEC)), size_(size) {
    if (handle_ < 0 || ftruncate(static_cast<int>(handle_), static_cast<off_t>(size)) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make shared memory");
    }
    map();
}

SharedMemory::SharedMemory(std::intptr_t handle, std::size_t size) : handle_(handle), size_(size) {
    map();
    // A driver that writes to or truncates stray descriptors must not reach the record.
    close(static_cast<int>(handle_));
    handle_ = -1;
}

SharedMemory::~SharedMemory() {
    munmap(data_, size_);
    if (handle_ >= 0) {
        close(static_cast<int>(handle_));
    }
}

void SharedMemory::map() {
    data_ = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, static_cast<int>(handle_), 0);
    if (data_ == MAP_FAILED) {
        throw std::system_error(errno, std::generic_category(), "cannot map shared memory");
    }
}

void SharedMemory::withhold_from_forks() { madvise(data_, size_, MADV_DONTFORK); }

} // namespace cldoctor::system
