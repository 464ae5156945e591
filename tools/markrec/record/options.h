/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked markrec record to do. cmd/record_options.c fills it in. */
#ifndef MARKREC_RECORD_OPTIONS_H
#define MARKREC_RECORD_OPTIONS_H

#include "proto/gate.h"
#include "record/keep/keep.h"
#include "record/target.h"

/* Off the beat of timers that tick at round rates. */
#define DEFAULT_FREQUENCY 999

enum transport {
	TRANSPORT_AUTO,
	TRANSPORT_KERNEL,
	TRANSPORT_RING,
};

enum wakeup_mode {
	WAKEUPS_DEFAULT, /* the next, where it is permitted and there are samples and switches */
	WAKEUPS_OWN,
	WAKEUPS_ALL,
	WAKEUPS_NONE,
};

struct sampling {
	GArray *events; /* struct event_spec; NULL for the default */
	uint64_t frequency; /* at most one of these two is not 0 */
	uint64_t period;
	bool stacks;
	bool no_switches;
	bool by_thread; /* --only-in: each thread gets its own events, when it asks for them */
	uint32_t stack_copy; /* bytes of user stack to copy for unwinding; 0 for frame pointers */
};

struct record_options {
	struct target_options target;
	char **command; /* may be empty */
	bool wait_all;
	uint64_t duration_ns; /* 0 for no limit */

	struct sampling sampling;
	enum wakeup_mode wakeups;
	GArray *counters; /* struct event_spec, or NULL */
	GPtrArray *probes; /* struct probe_spec: --span and --mark; or NULL */
	enum transport transport;
	bool forces_attach; /* even to a process that has added a seccomp filter */
	size_t perf_ring_size; /* 0 for the default */
	size_t marker_ring_size; /* likewise */

	struct gate_rules gates;
	bool starts_disabled; /* applies to the sampling events */
	uint64_t delay_ns; /* after which the sampling events are enabled, or 0 */
	const char *control; /* or NULL */

	struct keep_options keep;
	const char *output;
	bool to_pipe; /* the output is standard output */
	int32_t compression_level; /* 0 for none */
	bool live;
	bool no_buildid_cache;
};

static inline bool wakeups_are_required(const struct record_options *options)
{
	return options->wakeups == WAKEUPS_OWN || options->wakeups == WAKEUPS_ALL;
}

#endif
