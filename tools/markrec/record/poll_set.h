/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptors that end the recorder's sleep, and how long it may last. */
#ifndef MARKREC_RECORD_POLL_SET_H
#define MARKREC_RECORD_POLL_SET_H

#include <glib.h>
#include <poll.h>
#include <stdint.h>

#include "base/array.h"
#include "base/clock.h"

struct waits {
	GArray *fds; /* struct pollfd */
	int timeout_ms;
};

static inline void waits_add(struct waits *waits, int fd)
{
	g_array_append_vals(waits->fds, &(struct pollfd){ .fd = fd, .events = POLLIN }, 1);
}

static inline void waits_limit(struct waits *waits, int ms)
{
	waits->timeout_ms = MIN(waits->timeout_ms, ms);
}

/* The deadline is on perf's clock, and 0 is none. */
static inline void waits_until(struct waits *waits, uint64_t deadline)
{
	const uint64_t left = deadline - MIN(deadline, clock_perf_now());

	if (deadline)
		waits_limit(waits, (int)MIN((left + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC, INT_MAX));
}

static inline void waits_reset(struct waits *waits)
{
	g_array_set_size(waits->fds, 0);
	waits->timeout_ms = INT_MAX;
}

static inline void waits_sleep(const struct waits *waits)
{
	poll((struct pollfd *)waits->fds->data, waits->fds->len, waits->timeout_ms);
}

#endif
