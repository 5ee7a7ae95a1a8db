#include "protocol/channel.hpp"

#include <cstring>
#include <mutex>
#include <stdexcept>

#include "protocol/encoding.hpp"

namespace cldoctor {

void Channel::put_job(const Job& job) {
    const auto bytes = encode(job);
    if (bytes.size() > job_bytes.size()) {
        throw std::length_error("a worker's job is larger than 32 MiB");
    }
    std::ranges::copy(bytes, job_bytes.begin());
    job_size = static_cast<std::uint32_t>(bytes.size());
}

Job Channel::job() const { return decode_job({job_bytes.data(), job_size}); }

void Channel::enter(Stage next) {
    stage = static_cast<std::uint32_t>(next);
    ++record.progress;
}

void Channel::send(const Message& message) {
    const auto bytes = encode(message);
    const auto size = static_cast<std::uint32_t>(bytes.size());
    static std::mutex sending;
    const std::lock_guard lock(sending);
    const std::size_t start = outbox_size;
    if (start + sizeof(size) + size > outbox.size()) {
        throw std::length_error("a worker's messages are larger than 32 MiB");
    }
    std::memcpy(&outbox[start], &size, sizeof(size));
    std::memcpy(&outbox[start + sizeof(size)], bytes.data(), size);
    outbox_size = static_cast<std::uint32_t>(start + sizeof(size) + size);
}

std::optional<Message> Channel::receive(std::size_t& position) const {
    const std::size_t end = std::min<std::size_t>(outbox_size, outbox.size());
    std::uint32_t size = 0;
    if (position + sizeof(size) >= end) {
        return std::nullopt;
    }
    std::memcpy(&size, &outbox[position], sizeof(size));
    const std::uint8_t* start = &outbox[position + sizeof(size)];
    if (size > end - position - sizeof(size)) {
        return std::nullopt;
    }
    try {
        auto message = decode_message({start, size});
        position += sizeof(size) + size;
        return message;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

} // namespace cldoctor
