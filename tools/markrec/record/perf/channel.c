// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/array.h"
#include "host/perf_open.h"
#include "record/perf/channel.h"
#include "record/perf/evsel.h"

void channel_init(struct channel *channel)
{
	*channel = (struct channel){ .rings = array_of(struct perf_mmap) };
}

void channel_release(struct channel *channel)
{
	channel_unmap(channel);
	array_for_each(const struct perf_mmap, ring, channel->rings)
		close(ring->fd);
	g_array_unref(channel->rings);
}

int channel_open(struct channel *channel, enum channel_kind kind, const struct target *target)
{
	struct perf_event_attr owner = perf_dummy_attr();

	evsel_complete_attr(&owner);
	array_for_each(const int, cpu, target->online) {
		const struct perf_mmap ring = {
			.fd = perf_open(owner, SCOPE_SELF, *cpu, -1),
			.cpu = *cpu,
			.holds_markers = kind == CHANNEL_MARKERS,
		};

		if (ring.fd == -ENODEV)
			return perf_open_explain_offline(*cpu);
		if (ring.fd < 0)
			return perf_open_explain(ring.fd, "perf events", &owner);
		g_array_append_val(channel->rings, ring);
	}
	return 0;
}

int channel_map(struct channel *channel, size_t size)
{
	int err = 0;

	channel->ring_size = size;
	for (unsigned int i = 0; i < channel->rings->len && !err; i++)
		err = perf_mmap_map(array_at(struct perf_mmap, channel->rings, i), size);
	return err;
}

void channel_unmap(struct channel *channel)
{
	array_for_each(struct perf_mmap, ring, channel->rings)
		perf_mmap_unmap(ring);
}
