// SPDX-License-Identifier: GPL-2.0
#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/FileSink.h>

#include "cost.h"

/* As perfmark's ring: 16 MiB, and what does not fit is dropped. */
struct options {
	static constexpr quill::QueueType queue_type = quill::QueueType::BoundedDropping;
	static constexpr uint32_t initial_queue_capacity = 16 << 20;
	static constexpr uint32_t blocking_queue_retry_interval_ns = 800;
	static constexpr bool huge_pages_enabled = false;
};

using frontend = quill::FrontendImpl<options>;

static quill::LoggerImpl<options> *logger;

DEFINE_CALL(request, LOG_INFO(logger, "request {} from {}", (int)i, (const char *)address))
DEFINE_CALL(took, LOG_INFO(logger, "took {:.2f} ms, {:5d} rows", (double)i * 0.01, (int)i))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "printf", request }, { "took", took }, {} };

	quill::Backend::start();
	logger = frontend::create_or_get_logger(
		"bench", frontend::create_or_get_sink<quill::FileSink>("quill.log"));
	job.settle = [] { logger->flush_log(); };
	return cost_main(argc, argv, calls);
}
