// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "record/perf/ring_budget.h"

#define SAMPLES_SIZE (512 << 10)

/* Markers come in bursts and copies of stacks are large, so their rings are larger where CPUs are few. */
#define LARGE_SIZE_MAX (4 << 20)
#define LARGE_TOTAL (64 << 20)

static size_t large_size(unsigned int cpus)
{
	size_t size = LARGE_SIZE_MAX;

	while (size > SAMPLES_SIZE && size * cpus > LARGE_TOTAL)
		size /= 2;
	return size;
}

static size_t default_size(enum channel_kind kind, const struct sampling *sampling,
			   unsigned int cpus)
{
	/* Leave an unprivileged user's locked memory to the per-thread rings of --only-in. */
	if (sampling->by_thread && geteuid())
		return kind == CHANNEL_MARKERS ? SAMPLES_SIZE / 2 : SAMPLES_SIZE / 4;
	return kind == CHANNEL_MARKERS || (sampling->stack_copy && !sampling->by_thread) ?
		       large_size(cpus) :
		       SAMPLES_SIZE;
}

/* Maps all rings or none, so that the first CPUs do not starve the last. */
static int map_all(struct channel channels[CHANNEL_KINDS], const size_t sizes[CHANNEL_KINDS])
{
	int err = 0;

	for (int kind = 0; kind < CHANNEL_KINDS && !err; kind++)
		err = channel_map(&channels[kind], sizes[kind]);
	for (int kind = 0; kind < CHANNEL_KINDS && err; kind++)
		channel_unmap(&channels[kind]);
	return err;
}

/*
 * The budget is perf_event_mlock_kb per CPU, shared by all of a user's recordings, and then
 * RLIMIT_MEMLOCK. Only the kernel knows what is left of it, so this asks, and halves on refusal.
 */
int ring_budget_map(struct channel channels[CHANNEL_KINDS], const struct capture_options *options)
{
	const unsigned int cpus = channels[CHANNEL_SAMPLES].rings->len;
	const size_t general = options->perf_ring_size, for_markers = options->marker_ring_size;
	const size_t asked[CHANNEL_KINDS] = { general, for_markers ? for_markers : general };
	size_t sizes[CHANNEL_KINDS];
	int err;

	for (int kind = 0; kind < CHANNEL_KINDS; kind++) {
		if (!channels[kind].rings->len)
			sizes[kind] = 0;
		else if (asked[kind])
			sizes[kind] = perf_mmap_size_for(asked[kind]);
		else
			sizes[kind] = default_size(kind, &options->sampling, cpus);
	}

	while ((err = map_all(channels, sizes))) {
		const int larger = sizes[CHANNEL_MARKERS] > sizes[CHANNEL_SAMPLES] ?
					   CHANNEL_MARKERS :
					   CHANNEL_SAMPLES;

		if (err != -EPERM && err != -ENOMEM)
			return fail(err, "cannot map perf's rings: %s", g_strerror(-err));
		if (sizes[larger] <= (size_t)getpagesize()) {
			note("cannot map perf's rings: this user's locked memory is used up");
			suggest("ending other recordings, or a higher 'ulimit -l' or kernel.perf_event_mlock_kb");
			return err;
		}
		sizes[larger] /= 2;
	}

	for (int kind = 0; kind < CHANNEL_KINDS; kind++)
		if (sizes[kind] && sizes[kind] < asked[kind])
			note("%s rings of %zu KiB do not fit the locked-memory limit (ulimit -l): using %zu KiB",
			     kind == CHANNEL_MARKERS ? "marker" : "sample", asked[kind] >> 10,
			     sizes[kind] >> 10);
	return 0;
}
