/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptors that end the recorder's sleep, and how long the sleep may last. */
#ifndef MARKREC_RECORD_POLL_SET_H
#define MARKREC_RECORD_POLL_SET_H

#include <glib.h>
#include <poll.h>
#include <stdint.h>

#include "base/array.h"
#include "base/clock.h"

struct poll_set {
	GArray *fds; /* struct pollfd */
	int timeout_ms;
};

static inline void poll_set_add(struct poll_set *polls, int fd)
{
	g_array_append_vals(polls->fds, &(struct pollfd){ .fd = fd, .events = POLLIN }, 1);
}

static inline void poll_set_limit(struct poll_set *polls, int ms)
{
	polls->timeout_ms = MIN(polls->timeout_ms, ms);
}

/* The deadline is on perf's clock, and 0 is none. */
static inline void poll_set_until(struct poll_set *polls, uint64_t deadline)
{
	const uint64_t left = deadline - MIN(deadline, clock_perf_now());

	if (deadline)
		poll_set_limit(polls,
			       (int)MIN((left + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC, INT_MAX));
}

static inline void poll_set_reset(struct poll_set *polls)
{
	g_array_set_size(polls->fds, 0);
	polls->timeout_ms = INT_MAX;
}

static inline void poll_set_sleep(const struct poll_set *polls)
{
	poll((struct pollfd *)polls->fds->data, polls->fds->len, polls->timeout_ms);
}

#endif
