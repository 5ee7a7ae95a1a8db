#pragma once

#include <unistd.h>

namespace cldoctor::system {

/// Owns a file descriptor.
class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    ~Descriptor() { reset(); }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    [[nodiscard]] int get() const { return number_; }

    void reset(int number = -1) {
        if (number_ >= 0) {
            close(number_);
        }
        number_ = number;
    }

    /// Reads until the buffer is full or the file ends. Safe in a signal handler. Negative on error.
    ssize_t fill(char* buffer, std::size_t capacity) const {
        std::size_t size = 0;
        ssize_t got = 1;
        while (size < capacity && (got = read(number_, buffer + size, capacity - size)) > 0) {
            size += static_cast<std::size_t>(got);
        }
        return got < 0 ? got : static_cast<ssize_t>(size);
    }

private:
    int number_;
};

} // namespace cldoctor::system
