// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "record/shm/ring_reader.h"

/* A thread that is stopped in the middle of a marker must not make a round endless. */
#define MAX_HOLD_NS (2 * NSEC_PER_SEC)

/* Years of dropping at full speed: a higher count is corrupt. */
#define MAX_DROPPED (UINT64_C(1) << 52)

/* Reading any other kind of file through a mapping could fault, or wait for a server. */
static bool is_safe_to_map(int fd, size_t size, uint64_t *inode)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat st;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &system) || fstat(fd, &st))
		return false;
	*inode = st.st_ino;
	return system.f_type == TMPFS_MAGIC && (uint64_t)st.st_size >= size;
}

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

int ring_reader_map(struct ring_reader *ring, const struct ring_request *request,
		    uint32_t max_chunks, uint64_t since)
{
	const struct ring_hello *hello = &request->hello;

	*ring = (struct ring_reader){
		.chunks = hello->chunks,
		.clock = hello->clock == RING_CLOCK_COUNTER ? RING_CLOCK_COUNTER :
							      RING_CLOCK_MONOTONIC,
		.time_offset = time_offset(hello->realtime_lead),
		.stamping_since = since,
		.watermark = since,
		.origin = { .pid = (uint32_t)request->pid, .tid = (uint32_t)request->pid },
	};
	if (ring->chunks < RING_MIN_CHUNKS || ring->chunks > max_chunks ||
	    !is_safe_to_map(request->fd, ring_size(ring->chunks), &ring->inode))
		return -EPROTO;

	ring->control = mmap(NULL, ring_size(ring->chunks), PROT_READ | PROT_WRITE, MAP_SHARED,
			     request->fd, 0);
	return ring->control == MAP_FAILED ? -errno : 0;
}

void ring_reader_unmap(struct ring_reader *ring)
{
	munmap(ring->control, ring_size(ring->chunks));
}

static uint64_t perf_time(const struct ring_reader *ring, uint64_t ns)
{
	uint64_t sum;

	if (!__builtin_add_overflow(ns, ring->time_offset, &sum))
		return sum;
	return ring->time_offset < 0 ? 0 : UINT64_MAX;
}

/* Within a ring time never falls, and is never in the future. */
static inline uint64_t stamp_time(struct ring_reader *ring, struct ring_output *output,
				  uint64_t stamp, uint64_t latest)
{
	const uint64_t time = ring->clock == RING_CLOCK_COUNTER ?
				      tsc_clock_ns(&output->clock, stamp) :
				      perf_time(ring, stamp);

	ring->last_time = MAX(ring->last_time, MIN(time, latest));
	return ring->last_time;
}

static void report_dropped(struct ring_reader *ring, struct ring_output *output)
{
	marker_writer_add_lost(output->markers, &ring->origin, ring->dropped - ring->reported);
	ring->reported = ring->dropped;
}

static bool take_dropped(struct ring_reader *ring, uint64_t dropped)
{
	if (dropped < ring->dropped || dropped > MAX_DROPPED)
		return false;
	ring->dropped = dropped;
	return true;
}

static bool take_jump(struct ring_reader *ring, const struct ring_entry *entry)
{
	if (entry->seq >= ring->chunks || !take_dropped(ring, entry->value))
		return false;

	__atomic_fetch_and(&ring->control->in_use[ring->chunk / 64],
			   ~(UINT64_C(1) << ring->chunk % 64), __ATOMIC_RELEASE);
	ring->chunk = entry->seq;
	ring->offset = 0;
	return true;
}

static void take_thread(struct ring_reader *ring, struct ring_output *output,
			const struct ring_entry *entry, const char *name)
{
	char comm[COMM_SIZE] = "";

	if (!ring->tid_is_known)
		ring->origin.tid = (uint32_t)entry->value;
	if (!output->writes_names)
		return;

	memcpy(comm, name, MIN(entry->text_len, sizeof(comm) - 1));
	writer_add_comm(output->markers->writer, ring->origin.pid, ring->origin.tid,
			ring->origin.time, comm);
}

static inline void take_marker(struct ring_reader *ring, struct ring_output *output,
			       const struct ring_entry *entry, const char *text, const char *end)
{
	struct marker marker = {
		.kind = entry->kind,
		.flags = entry->flags,
		.seq = entry->seq,
		.value = entry->value,
		.caller = entry->caller,
		.text = text,
		.text_len = entry->text_len,
	};

	if (marker.kind == PERFMARK_KIND_SPAN) {
		uint64_t times[2];

		memcpy(times, end - sizeof(times), sizeof(times));
		marker.start_ns = perf_time(ring, times[0]);
		marker.end_ns = perf_time(ring, MAX(times[0], times[1]));
	} else if (G_UNLIKELY(marker.flags & PERFMARK_FLAG_PARENT)) {
		marker.start_ns = marker.seq;
		marker.end_ns = marker.seq;
		marker.seq = 0;
	}
	if (G_UNLIKELY(ring->dropped != ring->reported))
		report_dropped(ring, output);
	if (G_LIKELY(!output->paused))
		marker_writer_add(output->markers, &ring->origin, &marker);
}

/* Returns false if the entry is not one that the library could have written. */
static inline bool take_entry(struct ring_reader *ring, struct ring_output *output, uint64_t latest)
{
	const char *at =
		(char *)ring->control + ring_chunk_offset(ring->chunks, ring->chunk) + ring->offset;
	struct ring_entry entry;
	size_t size;

	/* What is checked and what is used must be one copy, whatever the optimiser would like. */
	memcpy(&entry, at, sizeof(entry));
	__asm__ __volatile__("" : : : "memory");
	if (entry.kind == RING_ENTRY_JUMP)
		return take_jump(ring, &entry);

	size = ring_entry_size(entry.kind, entry.text_len);
	if (entry.text_len > PERFMARK_TEXT_MAX ||
	    ring->offset + size + sizeof(entry) > RING_CHUNK_SIZE ||
	    (entry.kind >= PERFMARK_KIND_COUNT && entry.kind != RING_ENTRY_THREAD))
		return false;

	ring->offset += (uint32_t)size;
	ring->origin.time = stamp_time(ring, output, entry.stamp, latest);
	ring->origin.cpu = entry.cpu;
	if (entry.kind == RING_ENTRY_THREAD)
		take_thread(ring, output, &entry, at + RING_TEXT_OFFSET);
	else
		take_marker(ring, output, &entry, at + RING_TEXT_OFFSET, at + size);
	return true;
}

void ring_reader_drain(struct ring_reader *ring, struct ring_output *output, uint64_t now)
{
	const uint64_t capacity =
		(uint64_t)ring->chunks * (RING_CHUNK_SIZE / sizeof(struct ring_entry));
	/* In this order: a marker that is neither in flight nor counted yet is stamped after now. */
	const bool stamping = __atomic_load_n(&ring->control->stamping, __ATOMIC_ACQUIRE);
	const uint64_t entries = __atomic_load_n(&ring->control->entries, __ATOMIC_ACQUIRE);

	/* A handler that forks in the middle of a marker has the child store a stale count. */
	if (entries > ring->entries && !ring->damaged) {
		const uint64_t latest = clock_perf_now();

		ring->damaged = entries - ring->entries > capacity;
		while (ring->entries != entries && !ring->damaged) {
			ring->damaged = !take_entry(ring, output, latest);
			ring->entries++;
		}
	}
	ring->stamping_since =
		stamping && !ring->damaged ? MAX(ring->stamping_since, ring->last_time) : now;
	ring->watermark = ring->stamping_since + MAX_HOLD_NS < now ? now : ring->stamping_since;
}

bool ring_reader_is_retired(const struct ring_reader *ring)
{
	/* Exactly 1, so that a stray write is less likely to pass for retirement. */
	return __atomic_load_n(&ring->control->retired, __ATOMIC_ACQUIRE) == 1;
}

void ring_reader_finish(struct ring_reader *ring, struct ring_output *output, uint64_t now)
{
	ring->damaged |= __atomic_load_n(&ring->control->entries, __ATOMIC_RELAXED) < ring->entries;
	if (!ring->damaged)
		ring->damaged = !take_dropped(
			ring, __atomic_load_n(&ring->control->dropped, __ATOMIC_RELAXED));

	ring->origin.time = MAX(now, ring->last_time);
	if (ring->dropped != ring->reported)
		report_dropped(ring, output);
	ring_reader_unmap(ring);
}
