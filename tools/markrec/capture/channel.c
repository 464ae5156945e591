// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "array.h"
#include "capture/channel.h"
#include "capture/mappings.h"
#include "capture/marker_sample.h"
#include "capture/perf_ring.h"
#include "clock.h"
#include "diagnostic.h"

struct channel_ring {
	struct perf_ring ring;
	uint64_t reported_lost;
};

struct drain {
	struct channel *channel;
	unsigned int index;
	struct channel_output to;
};

static struct channel_ring *ring_at(const struct channel *channel, unsigned int index)
{
	return array_at(struct channel_ring, channel->rings, index);
}

static const struct source_cpu *source_on(const struct channel *channel, unsigned int source,
					  unsigned int index)
{
	return array_at(struct source_cpu, channel_source(channel, source)->cpus, index);
}

void channel_init(struct channel *channel, enum channel_kind kind, const struct target *target)
{
	*channel = (struct channel){
		.kind = kind,
		.target = target,
		.sources = g_ptr_array_new_with_free_func(source_free),
		.rings = array_of(struct channel_ring),
	};
}

void channel_release(struct channel *channel)
{
	channel_unmap(channel);
	g_array_unref(channel->rings);
	g_ptr_array_unref(channel->sources);
}

int channel_map(struct channel *channel, size_t size)
{
	int err = 0;

	channel->ring_size = size;
	g_array_set_size(channel->rings, channel->sources->len ? channel->target->cpus->len : 0);
	for (unsigned int i = 0; i < channel->rings->len && !err; i++)
		err = perf_ring_map(&ring_at(channel, i)->ring, source_on(channel, 0, i)->fd, size);
	return err;
}

void channel_unmap(struct channel *channel)
{
	array_for_each(struct channel_ring, ring, channel->rings)
		perf_ring_unmap(&ring->ring);
}

int channel_join(const struct channel *channel)
{
	for (unsigned int source = 1; source < channel->sources->len; source++)
		for (unsigned int i = 0; i < channel->rings->len; i++)
			if (ioctl(source_on(channel, source, i)->fd, PERF_EVENT_IOC_SET_OUTPUT,
				  source_on(channel, 0, i)->fd))
				return fail(-errno, "cannot give %s a ring: %m",
					    channel_source(channel, source)->name);
	return 0;
}

static void copy_record(struct writer *writer, const struct perf_event_header *record)
{
	memcpy(writer_append(writer, record->size), record, record->size);
}

static void take_sample(const struct drain *drain, const struct sample_head *sample)
{
	const struct channel *channel = drain->channel;

	for (unsigned int source = 0; source < channel->sources->len; source++)
		if (source_on(channel, source, drain->index)->id == sample->id)
			channel_source(channel, source)->written++;
	header_cover_time(drain->to.header, sample->time);

	if (channel->kind == CHANNEL_MARKERS)
		marker_sample_copy(drain->to.writer, sample,
				   channel_source(channel, 0)->attr.sample_type &
					   PERF_SAMPLE_CALLCHAIN);
	else
		copy_record(drain->to.writer, &sample->header);
}

/* The kernel names whichever event wrote next. Only the markers' ring has one event to name. */
static void write_lost(const struct drain *drain, uint64_t count,
		       const struct record_trailer *trailer)
{
	const struct channel *channel = drain->channel;
	const struct lost_body lost = { channel->kind == CHANNEL_MARKERS ? trailer->id : 0, count };

	writer_add(drain->to.writer, PERF_RECORD_LOST, 0, &lost, sizeof(lost), trailer);
	ring_at(channel, drain->index)->reported_lost += count;
}

static void take_record(void *context, const struct perf_event_header *record)
{
	const struct drain *drain = context;
	const struct lost_body *lost = (const void *)(record + 1);

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(drain, (const void *)record);
		return;
	case PERF_RECORD_LOST:
		write_lost(drain, lost->count, (const void *)(lost + 1));
		return;
	case PERF_RECORD_MMAP2:
		if (drain->to.rings &&
		    ring_transport_see_mapping(drain->to.rings, (const void *)record))
			return;
		mappings_note_file(drain->to.header, (const void *)record);
		break;
	case PERF_RECORD_THROTTLE:
		drain->channel->throttles++;
		break;
	default:
		break;
	}
	copy_record(drain->to.writer, record);
}

void channel_drain(struct channel *channel, const struct channel_output *output)
{
	struct drain drain = { channel, 0, *output };

	for (; drain.index < channel->rings->len; drain.index++)
		perf_ring_drain(&ring_at(channel, drain.index)->ring, take_record, &drain);
}

/* As perf does, it also writes each event's total, which "perf report --stats" shows. */
static int settle_losses(const struct drain *drain)
{
	const struct channel *channel = drain->channel;
	const uint64_t reported = ring_at(channel, drain->index)->reported_lost;
	struct record_trailer trailer = {
		.pid = (uint32_t)channel->target->pid,
		.tid = (uint32_t)channel->target->pid,
		.time = clock_perf_now(),
		.cpu = (uint32_t)*array_at(int, channel->target->cpus, drain->index),
	};
	uint64_t total = 0, lost;

	for (unsigned int source = 0; source < channel->sources->len; source++) {
		const int err =
			source_collect(channel_source(channel, source), drain->index, &lost);

		if (err)
			return err;
		total += lost;
		trailer.id = source_on(channel, source, drain->index)->id;
		if (lost && (source || channel->kind == CHANNEL_MARKERS))
			writer_add(drain->to.writer, PERF_RECORD_LOST_SAMPLES, 0, &lost,
				   sizeof(lost), &trailer);
	}
	if (total > reported)
		write_lost(drain, total - reported, &trailer);
	return 0;
}

int channel_finish(struct channel *channel, const struct channel_output *output)
{
	struct drain drain = { channel, 0, *output };
	int err = 0;

	for (unsigned int source = 0; source < channel->sources->len; source++)
		source_disable(channel_source(channel, source));
	channel_drain(channel, output);
	for (; drain.index < channel->rings->len && !err; drain.index++)
		err = settle_losses(&drain);
	return err;
}
