/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording wrote and lost. */
#ifndef MARKREC_RECORD_TOTALS_H
#define MARKREC_RECORD_TOTALS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct event_totals {
	const char *name;
	uint64_t file_id;
	uint64_t written;
	uint64_t lost;
	uint64_t running_ns; /* as the kernel counts it, over all threads and CPUs */
};

struct record_totals {
	struct event_totals markers;
	uint64_t markers_emitted;
	bool knows_only_senders; /* without perf, nothing shows a process that sent no rings */
	GArray *sample_events; /* struct event_totals; the names belong to the evlist */
	struct event_totals wakeups; /* without a name if markrec added no event for them */
	uint64_t sideband_lost;
	bool lacks_event_losses; /* an old kernel gives only reported_lost */
	uint64_t reported_lost; /* by perf's rings, of any kind of record */
	uint64_t throttles;
	bool was_gated; /* the sampling events were not on all the time */
	/* The size of the rings of that kind if one overflowed, or else 0. */
	size_t marker_ring_size;
	size_t sample_ring_size;
};

#endif
