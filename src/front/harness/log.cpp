#include "front/harness/log.hpp"

#define FMT_HEADER_ONLY
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace cldoctor {
namespace {

std::unique_ptr<spdlog::logger> logger;

} // namespace

void start_log() {
    logger = std::make_unique<spdlog::logger>("cldoctor", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    logger->set_pattern("%H:%M:%S.%e %v");
}

bool is_logging() { return logger != nullptr; }

void write_log(const std::string& text) {
    if (logger) {
        logger->log(spdlog::level::info, spdlog::string_view_t(text));
    }
}

} // namespace cldoctor
