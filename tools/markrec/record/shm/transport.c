// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/shm/ring_reader.h"
#include "record/shm/transport.h"

/* Address space, of which a ring touches only as much as its longest backlog. */
#define DEFAULT_SIZE (16 << 20)

#define BUSY_SLEEP_MS 1
#define IDLE_SLEEP_MS 10

/* After a pass that found this many markers, there are surely more. */
#define FLOOD_MARKERS 8192

#define SWEEP_NS (250 * NSEC_PER_MSEC)

/* Bounds a pass, for a program that connects without end. The bound is above the socket's backlog. */
#define MAX_BATCHES 64

struct shm_ring {
	struct ring_reader reader;
	uint64_t image;
	bool foreign; /* its tid has yet to be looked up */
	bool orphaned; /* its process has exited or execed */
};

struct image {
	uint64_t id;
	uint64_t serial;
};

struct shm_transport {
	struct listener listener;
	uint32_t chunks;
	GArray *rings;
	GHashTable *images; /* pid -> struct image: the program that it runs now */
	GHashTable *tids; /* the low bits of a ring's inode -> the thread that perf saw map it */
	struct ring_output output;
	uint64_t accepted_until; /* every ring that was sent before this has been admitted */
	uint64_t swept_at;
	int sleep_ms;
	uint64_t damaged;
	uint64_t unmappable;
	uint64_t untranslated;
};

static uint32_t chunks_for(size_t size)
{
	const size_t chunks =
		((size ? size : DEFAULT_SIZE) + RING_CHUNK_SIZE - 1) / RING_CHUNK_SIZE;

	if (chunks < RING_MIN_CHUNKS)
		note("using rings of %u KiB, the smallest",
		     RING_MIN_CHUNKS * RING_CHUNK_SIZE >> 10);
	return (uint32_t)CLAMP(chunks, RING_MIN_CHUNKS, RING_MAX_CHUNKS);
}

int shm_transport_open(struct shm_transport **result, size_t size)
{
	struct shm_transport *transport = g_new0(struct shm_transport, 1);

	*result = transport;
	transport->chunks = chunks_for(size);
	transport->rings = array_of(struct shm_ring);
	transport->images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	transport->tids = g_hash_table_new(NULL, NULL);
	transport->sleep_ms = BUSY_SLEEP_MS;
	transport->accepted_until = clock_perf_now();
	tsc_clock_init(&transport->output.clock);
	return listener_open(&transport->listener,
			     tsc_clock_is_usable() ? RING_CLOCK_COUNTER : RING_CLOCK_MONOTONIC,
			     transport->chunks);
}

void shm_transport_free(struct shm_transport *transport)
{
	if (!transport)
		return;

	array_for_each(struct shm_ring, ring, transport->rings)
		ring_reader_unmap(&ring->reader);
	g_array_unref(transport->rings);
	g_hash_table_unref(transport->images);
	g_hash_table_unref(transport->tids);
	tsc_clock_release(&transport->output.clock);
	listener_close(&transport->listener);
	g_free(transport);
}

const char *shm_transport_address(const struct shm_transport *transport)
{
	return transport->listener.dir.path;
}

void shm_transport_begin(struct shm_transport *transport, struct writer *writer,
			 struct header *header, struct marker_format format,
			 const struct marker_tap *tap, bool writes_names)
{
	transport->output.tap = *tap;
	transport->output.writer = writer;
	transport->output.header = header;
	transport->output.format = format;
	transport->output.writes_names = writes_names;
}

void shm_transport_mute(struct shm_transport *transport, bool muted)
{
	transport->output.muted = muted;
}

static const struct image *image_of(const struct shm_transport *transport, pid_t pid)
{
	return g_hash_table_lookup(transport->images, GINT_TO_POINTER(pid));
}

static void add_ring(struct shm_transport *transport, const struct ring_request *request)
{
	const struct image *known = image_of(transport, request->pid);
	const struct image image = { request->hello.image, request->serial };
	struct shm_ring ring = { .foreign = request->hello.flags & RING_HELLO_FOREIGN,
				 .image = image.id };
	const int err = ring_reader_map(&ring.reader, request, transport->chunks,
					transport->accepted_until);

	close(request->fd);
	transport->unmappable += err == -ENOMEM;
	transport->listener.refused += err && err != -ENOMEM;
	if (err)
		return;

	g_array_append_val(transport->rings, ring);
	if (!known || known->serial < image.serial)
		g_hash_table_insert(transport->images, GINT_TO_POINTER(request->pid),
				    g_memdup2(&image, sizeof(image)));
}

void shm_transport_accept(struct shm_transport *transport)
{
	g_autoptr(GArray) requests = array_of(struct ring_request);
	const uint64_t now = clock_perf_now();
	bool more = true;

	for (int batch = 0; more && batch < MAX_BATCHES; batch++) {
		more = listener_collect(&transport->listener, g_array_set_size(requests, 0));
		array_for_each(const struct ring_request, request, requests)
			add_ring(transport, request);
	}
	if (!more)
		transport->accepted_until = now;
}

bool shm_transport_see_mapping(struct shm_transport *transport, const struct mmap2_record *record)
{
	if (!g_str_has_prefix(record->path, "/memfd:" RING_MEMFD_NAME))
		return false;

	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		g_hash_table_insert(transport->tids, GSIZE_TO_POINTER(record->extra.inode),
				    GUINT_TO_POINTER(record->body.tid));
	return true;
}

static void translate_tid(struct shm_transport *transport, struct shm_ring *ring)
{
	void *tid;

	ring->foreign = false;
	ring->reader.tid_is_known = g_hash_table_steal_extended(
		transport->tids, GSIZE_TO_POINTER(ring->reader.inode), NULL, &tid);
	if (ring->reader.tid_is_known)
		ring->reader.origin.tid = GPOINTER_TO_UINT(tid);
	else
		transport->untranslated++;
}

/* A thread retires its own ring, but exit and exec give it no chance to. */
static void find_orphans(struct shm_transport *transport)
{
	array_for_each(struct shm_ring, ring, transport->rings) {
		const pid_t pid = (pid_t)ring->reader.origin.pid;

		if (kill(pid, 0) && errno == ESRCH)
			g_hash_table_remove(transport->images, GINT_TO_POINTER(pid));
		ring->orphaned =
			!image_of(transport, pid) || image_of(transport, pid)->id != ring->image;
	}
}

static void remove_ring(struct shm_transport *transport, unsigned int index, uint64_t now)
{
	struct ring_reader *reader = &array_at(struct shm_ring, transport->rings, index)->reader;

	ring_reader_finish(reader, &transport->output, now);
	transport->damaged += reader->damaged;
	g_array_remove_index_fast(transport->rings, index);
}

void shm_transport_drain(struct shm_transport *transport)
{
	const uint64_t now = clock_perf_now(), before = transport->output.written;
	uint64_t found;

	tsc_clock_tick(&transport->output.clock);
	if (now - transport->swept_at >= SWEEP_NS) {
		transport->swept_at = now;
		find_orphans(transport);
	}

	for (unsigned int i = transport->rings->len; i-- > 0;) {
		struct shm_ring *ring = array_at(struct shm_ring, transport->rings, i);
		/* Test this before the drain, which then gets the last markers of the ring. */
		const bool is_done = ring->orphaned || ring_reader_is_retired(&ring->reader);

		if (ring->foreign)
			translate_tid(transport, ring);
		ring_reader_drain(&ring->reader, &transport->output, now);
		if (is_done)
			remove_ring(transport, i, now);
	}

	found = transport->output.written - before;
	if (found)
		transport->sleep_ms = found >= FLOOD_MARKERS ? 0 : BUSY_SLEEP_MS;
	else
		transport->sleep_ms = MIN(transport->sleep_ms + 1, IDLE_SLEEP_MS);
}

int shm_transport_patience(const struct shm_transport *transport)
{
	return transport->sleep_ms;
}

uint64_t shm_transport_settled(const struct shm_transport *transport)
{
	uint64_t watermark = transport->accepted_until;

	array_for_each(const struct shm_ring, ring, transport->rings)
		watermark = MIN(watermark, ring->reader.watermark);
	return watermark;
}

bool shm_transport_has_writers(struct shm_transport *transport)
{
	shm_transport_accept(transport);
	find_orphans(transport);
	array_for_each(const struct shm_ring, ring, transport->rings)
		if (!ring->orphaned)
			return true;
	return false;
}

void shm_transport_stop(struct shm_transport *transport)
{
	listener_stop(&transport->listener);
	shm_transport_accept(transport);
}

static void explain_ringless(uint64_t count, int reason)
{
	const char *why = g_strerror(reason), *remedy = NULL;

	if (reason == EACCES || reason == ENOENT) {
		why = "the program had changed its user or its root directory";
		remedy = "--transport=kernel";
	} else if (reason == ENOMEM || reason == EFBIG) {
		remedy = "a smaller --ring-size, or higher limits (ulimit -v, -f)";
	} else if (reason == EDEADLK) {
		why = "signal handlers interrupted markers, or jumped out of them, more than three deep";
	} else if (reason == ECHILD) {
		why = "they came from a child of vfork()";
	}
	note("%" PRIu64 " markers were lost because their thread had no ring: %s", count, why);
	if (remedy)
		suggest("%s", remedy);
}

static void explain_missing(const struct shm_transport *transport)
{
	if (transport->damaged)
		note("the program overwrote %" PRIu64
		     " of its rings; their later markers are missing, and not counted",
		     transport->damaged);
	if (transport->listener.refused)
		note("refused %" PRIu64
		     " rings, which were another user's or not valid; their markers are not counted",
		     transport->listener.refused);
	if (transport->unmappable) {
		note("markrec had no address space left for %" PRIu64
		     " rings; their markers are missing, and not counted",
		     transport->unmappable);
		suggest("a smaller --ring-size, or a higher 'ulimit -v' or vm.max_map_count");
	}
	if (!transport->listener.accepted)
		note("no program sent a marker: it must use libperfmark, and keep its user and $" RING_ENVIRONMENT);
	if (transport->untranslated)
		note("%" PRIu64
		     " threads that may be in another pid namespace keep that namespace's tid",
		     transport->untranslated);
}

void shm_transport_finish(struct shm_transport *transport, struct record_totals *totals)
{
	struct ring_output *output = &transport->output;
	const struct marker_origin no_thread = { .time = clock_perf_now() };
	int reason = 0;
	const uint64_t ringless = listener_lost(&transport->listener, &reason);

	while (transport->rings->len)
		remove_ring(transport, transport->rings->len - 1, no_thread.time);

	totals->marker_ring_size = output->lost ? (size_t)transport->chunks * RING_CHUNK_SIZE : 0;
	if (ringless) {
		marker_loss_write(output->writer, &output->format, &no_thread, ringless);
		explain_ringless(ringless, reason);
	}
	explain_missing(transport);

	totals->markers = (struct event_totals){ .written = output->written,
						 .lost = output->lost + ringless };
	totals->markers_emitted = totals->markers.written + totals->markers.lost;
	if (totals->markers.lost)
		writer_add(output->writer, PERF_RECORD_LOST_SAMPLES, 0, &totals->markers.lost,
			   sizeof(totals->markers.lost),
			   &(struct record_trailer){ .time = no_thread.time,
						     .id = output->format.id });
}
