#pragma once

#include "protocol/messages.hpp"

namespace cldoctor {

/// What a reproducer's heading and choice of device say.
struct ReproducerSubject {
    const ProbeInfo& probe; ///< With no id, only its claim counts.
    const Platform& platform;
    const Device& device;
    std::string outcome; ///< What the probe found, in a sentence.
    double timeout;
    DriverDelays pace;
};

/// A standalone C program from the lines of a transcript, none of which is an obstacle.
std::string assemble_program(const std::vector<SourceLine>& lines, const ReproducerSubject& subject);

} // namespace cldoctor
