#include "protocol/channel.hpp"

#include <cstring>
#include <mutex>
#include <stdexcept>

#include "protocol/encoding.hpp"

namespace cldoctor {

void Channel::put_job(const Job& job, std::size_t size) {
    const auto encoded = encode(job);
    room = static_cast<std::uint32_t>(size - (sizeof(Channel) - sizeof(bytes)));
    if (encoded.size() > room / 2) {
        throw std::length_error("a worker's job is larger than " + size_text(room / 2));
    }
    std::ranges::copy(encoded, bytes.begin());
    job_size = static_cast<std::uint32_t>(encoded.size());
}

Job Channel::job() const { return decode_job({bytes.data(), job_size}); }

void Channel::enter(Stage next) {
    stage = static_cast<std::uint32_t>(next);
    ++record.progress;
}

void Channel::send(const Message& message) {
    const auto encoded = encode(message);
    const auto size = static_cast<std::uint32_t>(encoded.size());
    static std::mutex sending;
    const std::lock_guard lock(sending);
    const std::span outbox = std::span(bytes).subspan(room / 2, room / 2);
    const std::size_t start = outbox_size;
    if (start + sizeof(size) + size > outbox.size()) {
        throw std::length_error("a worker's messages are larger than " + size_text(outbox.size()));
    }
    std::memcpy(&outbox[start], &size, sizeof(size));
    std::memcpy(&outbox[start + sizeof(size)], encoded.data(), size);
    outbox_size = static_cast<std::uint32_t>(start + sizeof(size) + size);
}

std::optional<Message> Channel::receive(std::size_t& position, std::size_t memory_size) const {
    // The worker may have written over `room`.
    const std::size_t half = (memory_size - (sizeof(Channel) - sizeof(bytes))) / 2;
    const std::span outbox = std::span(bytes).subspan(half, half);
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
