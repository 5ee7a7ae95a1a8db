#include "protocol/encoding.hpp"

#include "protocol/launch_fields.hpp"
#include "json/conversion.hpp"

namespace cldoctor {

BOOST_DESCRIBE_STRUCT(AvoidedCall, (), (call, only_gated, shown_by))
BOOST_DESCRIBE_STRUCT(BrokenStep, (), (step, shown_by))
BOOST_DESCRIBE_STRUCT(DriverDelays, (), (command, callback))
BOOST_DESCRIBE_STRUCT(Job, (),
                      (task, library, is_loader, bind_now, program_libraries, drivers_first, with_properties, platform,
                       device, probes, broken, avoided_calls, patience, timeout, pace, log_ledger, transcribe, seed,
                       seconds, graphs, launches, launch_file, guards_buffers, times_launches, goes_on))
BOOST_DESCRIBE_STRUCT(SourceLine, (),
                      (text, optional, fills, reads, declarations, arrays, ending, obstacle, object, retains,
                       only_checks))
BOOST_DESCRIBE_STRUCT(Message, (),
                      (probes, loader, survey, started, result, calls, ledger, graph, source, launched, internal_error))

std::vector<std::uint8_t> encode(const Job& job) { return Json::to_cbor(conversion::write(job)); }

std::vector<std::uint8_t> encode(const Message& message) { return Json::to_cbor(conversion::write(message)); }

Job decode_job(std::span<const std::uint8_t> bytes) {
    return from_json_value<Job>(Json::from_cbor(bytes.data(), bytes.data() + bytes.size()));
}

Message decode_message(std::span<const std::uint8_t> bytes) {
    return from_json_value<Message>(Json::from_cbor(bytes.data(), bytes.data() + bytes.size()));
}

} // namespace cldoctor
