// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/perf/evlist.h"
#include "record/shm/ring_reader.h"
#include "record/shm/transport.h"

/* Address space, of which a ring touches only as much as its longest backlog. */
#define DEFAULT_SIZE (16 << 20)

#define BUSY_SLEEP_MS 1
#define IDLE_SLEEP_MS 10

/* After a pass that found this many markers, there are surely more. */
#define FLOOD_MARKERS 8192

#define SWEEP_NS (250 * NSEC_PER_MSEC)

/* Bounds a pass, for a program that connects without end. Above the socket's backlog. */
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
	struct marker_source source;
	struct evlist *evlist;
	struct listener listener;
	uint32_t chunks;
	GArray *rings;
	GHashTable *images; /* pid -> struct image: the program that it runs now */
	GHashTable *tids; /* the low bits of a ring's inode -> the thread that perf saw map it */
	struct ring_output output;
	uint64_t accepted_until; /* every ring that was sent before this has been admitted */
	uint64_t swept_at;
	int sleep_ms; /* writers make no system call to wake the recorder, so it polls */
	uint64_t damaged;
	uint64_t unmappable;
	uint64_t untranslated;
};

static struct shm_transport *transport_of(struct marker_source *source)
{
	return (struct shm_transport *)source;
}

static uint32_t chunks_for(size_t size)
{
	const size_t chunks =
		((size ? size : DEFAULT_SIZE) + RING_CHUNK_SIZE - 1) / RING_CHUNK_SIZE;

	if (chunks < RING_MIN_CHUNKS)
		note("using rings of %u KiB, the smallest",
		     RING_MIN_CHUNKS * RING_CHUNK_SIZE >> 10);
	return (uint32_t)CLAMP(chunks, RING_MIN_CHUNKS, RING_MAX_CHUNKS);
}

static void source_free(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);

	array_for_each(struct shm_ring, ring, transport->rings)
		ring_reader_unmap(&ring->reader);
	g_array_unref(transport->rings);
	g_hash_table_unref(transport->images);
	g_hash_table_unref(transport->tids);
	tsc_clock_release(&transport->output.clock);
	listener_close(&transport->listener);
	g_free(transport);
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

	/* perf's record of the ring's mapping, which gives the tid, came before the request. */
	if (ring.foreign)
		evlist_drain(transport->evlist);
	g_array_append_val(transport->rings, ring);
	if (!known || known->serial < image.serial)
		g_hash_table_insert(transport->images, GINT_TO_POINTER(request->pid),
				    g_memdup2(&image, sizeof(image)));
}

static void accept_rings(struct shm_transport *transport)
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

/* The mapping of a ring is not for the file. */
static bool filter_mapping(void *context, const struct mmap2_record *record)
{
	struct shm_transport *transport = context;

	if (!g_str_has_prefix(record->path, "/memfd:" RING_MEMFD_NAME))
		return false;

	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		g_hash_table_insert(transport->tids, GSIZE_TO_POINTER(record->extra.inode),
				    GUINT_TO_POINTER(record->body.tid));
	return true;
}

static int source_open(struct marker_source *source, struct evlist *evlist)
{
	struct shm_transport *transport = transport_of(source);

	transport->evlist = evlist;
	evlist->drain.filter_mapping = filter_mapping;
	evlist->drain.filter_context = transport;
	return 0;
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

static void drain_rings(struct shm_transport *transport)
{
	const uint64_t now = clock_perf_now(), before = transport->source.out.written;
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

	found = transport->source.out.written - before;
	if (found)
		transport->sleep_ms = found >= FLOOD_MARKERS ? 0 : BUSY_SLEEP_MS;
	else
		transport->sleep_ms = MIN(transport->sleep_ms + 1, IDLE_SLEEP_MS);
}

static void source_drain(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);

	transport->output.writes_names = !transport->evlist->sideband;
	accept_rings(transport);
	drain_rings(transport);
}

static void source_add_fds(struct marker_source *source, struct poll_set *polls)
{
	poll_set_limit(polls, transport_of(source)->sleep_ms);
}

/* Drains first, so that the change applies only to later markers. */
static void source_pause(struct marker_source *source, bool paused)
{
	source_drain(source);
	transport_of(source)->output.paused = paused;
}

static uint64_t source_watermark(struct marker_source *source)
{
	const struct shm_transport *transport = transport_of(source);
	uint64_t watermark = transport->accepted_until;

	array_for_each(const struct shm_ring, ring, transport->rings)
		watermark = MIN(watermark, ring->reader.watermark);
	return watermark;
}

static bool source_has_tasks(struct marker_source *source)
{
	struct shm_transport *transport = transport_of(source);

	accept_rings(transport);
	find_orphans(transport);
	array_for_each(const struct shm_ring, ring, transport->rings)
		if (!ring->orphaned)
			return true;
	return false;
}

static void source_stop(struct marker_source *source)
{
	listener_stop(&transport_of(source)->listener);
	accept_rings(transport_of(source));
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

static void source_finish(struct marker_source *source, struct record_totals *totals)
{
	struct shm_transport *transport = transport_of(source);
	struct marker_origin no_thread = {};
	struct ring_status status;

	drain_rings(transport);
	no_thread.time = clock_perf_now();
	runtime_dir_read(&transport->listener.dir, &status, sizeof(status));
	while (transport->rings->len)
		remove_ring(transport, transport->rings->len - 1, no_thread.time);

	if (source->out.lost)
		totals->marker_ring_size = (size_t)transport->chunks * RING_CHUNK_SIZE;
	if (status.lost) {
		marker_writer_add_lost(&source->out, &no_thread, status.lost);
		explain_ringless(status.lost, status.lost_error);
	}
	explain_missing(transport);
	totals->markers_emitted += source->out.written + source->out.lost;
}

static const struct marker_source_ops ops = {
	.open = source_open,
	.add_fds = source_add_fds,
	.drain = source_drain,
	.watermark = source_watermark,
	.pause = source_pause,
	.has_tasks = source_has_tasks,
	.stop = source_stop,
	.finish = source_finish,
	.free = source_free,
};

int shm_transport_new(struct marker_source **result, size_t size)
{
	struct shm_transport *transport = g_new0(struct shm_transport, 1);
	int err;

	*result = &transport->source;
	transport->source.ops = &ops;
	transport->chunks = chunks_for(size);
	transport->rings = array_of(struct shm_ring);
	transport->images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	transport->tids = g_hash_table_new(NULL, NULL);
	transport->sleep_ms = BUSY_SLEEP_MS;
	transport->accepted_until = clock_perf_now();
	transport->output.markers = &transport->source.out;
	tsc_clock_init(&transport->output.clock);
	err = listener_open(&transport->listener,
			    tsc_clock_is_usable() ? RING_CLOCK_COUNTER : RING_CLOCK_MONOTONIC,
			    transport->chunks);
	transport->source.env_name = RING_ENVIRONMENT;
	transport->source.env_value = transport->listener.dir.path;
	return err;
}
