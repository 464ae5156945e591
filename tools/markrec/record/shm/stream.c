// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "proto/arena.h"
#include "record/shm/stream.h"

/* For the brief markers of one chunk: each is less than twice its entry. */
#define BRIEF_ROOM (2 * ARENA_CHUNK_SIZE)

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

static bool takes_all(const struct ring_stream *stream, const struct ring_output *output)
{
	return !output->paused && !output->cpus && !output->markers->tap.see &&
	       !stream->is_unwanted && stream->dropped == stream->reported;
}

/* It works on copies, which the stores of the markers cannot change. */
uint32_t ring_stream_add_briefly(struct ring_stream *stream, struct ring_output *output,
				 const char **at, const char *limit, uint32_t most, uint64_t latest)
{
	struct marker_writer *out = output->markers;
	const struct tsc_clock clock = output->clock;
	const bool is_counter = stream->clock == RING_CLOCK_COUNTER;
	struct marker_origin origin = stream->origin;
	const char *from = *at;
	uint8_t *start, *to;
	uint32_t count;

	if (!takes_all(stream, output))
		return 0;

	to = start = writer_reserve(out->writer, BRIEF_ROOM);
	for (count = 0; count < most; count++) {
		const struct ring_entry entry = ring_entry_copy(from);
		const size_t size = arena_entry_size(entry.text_len);
		uint64_t time;

		__builtin_prefetch(from + RING_READ_AHEAD);
		__builtin_prefetch(to + RING_READ_AHEAD, 1);
		if (!brief_marker_holds(&entry) || size > (size_t)(limit - from) ||
		    (is_counter && !tsc_clock_covers(&clock, entry.stamp)))
			break;
		time = G_LIKELY(is_counter) ? tsc_clock_within(&clock, entry.stamp) :
					      ring_stream_perf_time(stream, entry.stamp);
		origin.time = MAX(origin.time, MIN(time, latest));
		origin.cpu = entry.cpu;
		to += brief_marker_put(to, &origin, &entry, from + RING_TEXT_OFFSET);
		from += size;
	}
	if (!count)
		return 0;

	header_extend_time(out->header, ((const struct brief_marker *)start)->time);
	header_extend_time(out->header, origin.time);
	writer_append(out->writer, (uint16_t)(to - start));
	out->written += count;
	stream->origin = origin;
	*at = from;
	return count;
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
