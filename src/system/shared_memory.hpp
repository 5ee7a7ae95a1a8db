#pragma once

#include <cstddef>
#include <cstdint>

namespace cldoctor::system {

/// Zeroed memory shared with one child. It has no name, so nothing outlives the processes.
class SharedMemory {
public:
    explicit SharedMemory(std::size_t size);
    /// In the child: maps an inherited handle.
    SharedMemory(std::intptr_t handle, std::size_t size);
    ~SharedMemory();
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;

    /// Keeps a process that a driver forks from writing here as if it were the worker.
    void withhold_from_forks();
    [[nodiscard]] void* data() const { return data_; }
    [[nodiscard]] std::intptr_t handle() const { return handle_; }

private:
    void map();

    std::intptr_t handle_;
    std::size_t size_;
    void* data_ = nullptr;
};

} // namespace cldoctor::system
