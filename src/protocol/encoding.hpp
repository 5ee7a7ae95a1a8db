#pragma once

// Jobs and messages as CBOR, which unlike JSON can hold text that is not valid UTF-8.

#include <span>

#include "protocol/messages.hpp"

namespace cldoctor {

std::vector<std::uint8_t> encode(const Job& job);
std::vector<std::uint8_t> encode(const Message& message);

// These throw if the bytes are damaged.
Job decode_job(std::span<const std::uint8_t> bytes);
Message decode_message(std::span<const std::uint8_t> bytes);

} // namespace cldoctor
