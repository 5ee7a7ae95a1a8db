#include "harness/channel.hpp"

#include <cstring>
#include <mutex>

namespace cldoctor {

// CBOR, because paths and drivers' text need not be valid UTF-8.

void Channel::put_job(const Job& job) {
    const auto bytes = Json::to_cbor(Json(job));
    if (bytes.size() > job_bytes.size()) {
        throw std::length_error("a worker's job is larger than 1 MiB");
    }
    std::ranges::copy(bytes, job_bytes.begin());
    job_size = static_cast<std::uint32_t>(bytes.size());
}

Job Channel::job() const { return Json::from_cbor(job_bytes.data(), job_bytes.data() + job_size).get<Job>(); }

void Channel::enter(Stage next) {
    stage = static_cast<std::uint32_t>(next);
    ++record.progress;
}

void Channel::send(const Message& message) {
    const auto bytes = Json::to_cbor(Json(message));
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
        auto message = Json::from_cbor(start, start + size).get<Message>();
        position += sizeof(size) + size;
        return message;
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

} // namespace cldoctor
