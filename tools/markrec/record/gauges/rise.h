/* SPDX-License-Identifier: GPL-2.0 */
/* How a polled counter reports that it has risen. */
#ifndef MARKREC_RECORD_GAUGES_RISE_H
#define MARKREC_RECORD_GAUGES_RISE_H

#include <stdint.h>

struct rise {
	const char *gauge;
	uint64_t ns;
	uint64_t since; /* the time of the reading before */
	uint32_t pid;
	uint32_t cpu;
};

typedef void (*rise_fn)(void *context, const struct rise *rise);

#endif
