#pragma once

// Composed queues: immutable, typed descriptions of work for OpenCL devices and the host.

#include "cldoctor/queue/buffer.hpp"
#include "cldoctor/queue/combine.hpp"
#include "cldoctor/queue/kernel.hpp"
#include "cldoctor/queue/program.hpp"
#include "cldoctor/queue/signal.hpp"
