// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "record/shm/stream.h"

/* A thread that is stopped in the middle of a marker must not make a round endless. */
#define MAX_HOLD_NS (2 * NSEC_PER_SEC)

/* Years of dropping at full speed: a higher count is corrupt. */
#define MAX_DROPPED (UINT64_C(1) << 52)

/* Measuring adds a little noise, and a namespace's offset is nearly always whole seconds. */
static int64_t time_offset(int64_t their_lead)
{
	const uint64_t ours = clock_perf_now() - clock_read(CLOCK_MONOTONIC);
	const uint64_t measured = ours + (uint64_t)their_lead - (uint64_t)ring_realtime_lead();
	const int64_t second = (int64_t)NSEC_PER_SEC, rest = (int64_t)measured % second;
	const int64_t noise = rest > second / 2	 ? rest - second :
			      rest < -second / 2 ? rest + second :
						   rest;

	return (int64_t)(ABS(noise) < (int64_t)(10 * NSEC_PER_MSEC) ? measured - (uint64_t)noise :
								      measured);
}

void ring_stream_init(struct ring_stream *stream, uint32_t pid, uint32_t clock, uint64_t since)
{
	*stream = (struct ring_stream){
		.origin = { .pid = pid, .tid = pid },
		.clock = clock == RING_CLOCK_COUNTER ? RING_CLOCK_COUNTER : RING_CLOCK_MONOTONIC,
		.stamping_since = since,
		.watermark = since,
	};
}

void ring_stream_set_lead(struct ring_stream *stream, int64_t lead)
{
	stream->time_offset = time_offset(lead);
}

bool ring_stream_take_dropped(struct ring_stream *stream, uint64_t dropped)
{
	if (dropped < stream->dropped || dropped > MAX_DROPPED)
		return false;
	stream->dropped = dropped;
	return true;
}

void ring_stream_report_dropped(struct ring_stream *stream, struct ring_output *output)
{
	if (!stream->is_unwanted)
		marker_writer_add_lost(output->markers, &stream->origin,
				       stream->dropped - stream->reported);
	stream->reported = stream->dropped;
}

void ring_stream_name(const struct ring_stream *stream, struct ring_output *output,
		      const char *name, size_t len)
{
	char comm[COMM_SIZE] = "";

	if (!output->writes_names)
		return;

	memcpy(comm, name, MIN(len, sizeof(comm) - 1));
	writer_add_comm(output->markers->writer, stream->origin.pid, stream->origin.tid,
			stream->origin.time, comm);
}

void ring_stream_end_pass(struct ring_stream *stream, bool was_stamping, uint64_t now)
{
	stream->stamping_since = was_stamping && !stream->damaged ?
					 MAX(stream->stamping_since, stream->origin.time) :
					 now;
	stream->watermark =
		stream->stamping_since + MAX_HOLD_NS < now ? now : stream->stamping_since;
}

void ring_stream_finish(struct ring_stream *stream, struct ring_output *output, uint64_t dropped,
			uint64_t now)
{
	if (!stream->damaged)
		stream->damaged = !ring_stream_take_dropped(stream, dropped);

	stream->origin.time = MAX(now, stream->origin.time);
	if (stream->dropped != stream->reported)
		ring_stream_report_dropped(stream, output);
}
