#include "front/harness/log.hpp"

#include <cstdlib>
#include <sstream>

#define FMT_HEADER_ONLY
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

namespace cldoctor {
namespace {

std::ostringstream held_log;
std::unique_ptr<spdlog::logger> logger;

} // namespace

void start_log() {
    logger = std::make_unique<spdlog::logger>("cldoctor", std::make_shared<spdlog::sinks::ostream_sink_mt>(held_log));
    logger->set_pattern("%H:%M:%S.%e %v");
    (void)std::atexit([] {
        (void)std::fflush(stdout);
        (void)std::fputs(held_log.str().c_str(), stderr);
    });
}

bool is_logging() { return logger != nullptr; }

void write_log(const std::string& text) {
    if (logger) {
        logger->log(spdlog::level::info, spdlog::string_view_t(text));
    }
}

} // namespace cldoctor
