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

/* Bounds a pass, for a program that connects without end. It is above the socket's backlog. */
#define MAX_BATCHES 64

struct member {
	struct thread_ring ring;
	uint64_t image;
	bool foreign; /* its tid has yet to be looked up */
	bool orphaned; /* its process has exited or execed */
};

struct image {
	uint64_t id;
	uint64_t serial;
};

struct ring_transport {
	struct rendezvous rendezvous;
	uint32_t chunks;
	GArray *members;
	GHashTable *images; /* pid -> struct image: the program that it runs now */
	GHashTable *tids; /* the low bits of a ring's inode -> the thread that perf saw map it */
	struct ring_output output;
	uint64_t accepted_until; /* every ring that was sent before this is a member */
	uint64_t swept_at;
	int patience;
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

int ring_transport_open(struct ring_transport **result, size_t size)
{
	struct ring_transport *transport = g_new0(struct ring_transport, 1);

	*result = transport;
	transport->chunks = chunks_for(size);
	transport->members = array_of(struct member);
	transport->images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	transport->tids = g_hash_table_new(NULL, NULL);
	transport->patience = BUSY_SLEEP_MS;
	transport->accepted_until = clock_perf_now();
	counter_clock_init(&transport->output.clock);
	return rendezvous_open(&transport->rendezvous,
			       counter_clock_is_usable() ? RING_CLOCK_COUNTER :
							   RING_CLOCK_MONOTONIC,
			       transport->chunks);
}

void ring_transport_free(struct ring_transport *transport)
{
	if (!transport)
		return;

	array_for_each(struct member, member, transport->members)
		thread_ring_unmap(&member->ring);
	g_array_unref(transport->members);
	g_hash_table_unref(transport->images);
	g_hash_table_unref(transport->tids);
	counter_clock_release(&transport->output.clock);
	rendezvous_close(&transport->rendezvous);
	g_free(transport);
}

const char *ring_transport_address(const struct ring_transport *transport)
{
	return transport->rendezvous.doorway.dir;
}

void ring_transport_begin(struct ring_transport *transport, struct writer *writer,
			  struct header *header, struct marker_format format,
			  const struct marker_tap *tap, bool writes_names)
{
	transport->output.tap = *tap;
	transport->output.writer = writer;
	transport->output.header = header;
	transport->output.format = format;
	transport->output.writes_names = writes_names;
}

void ring_transport_mute(struct ring_transport *transport, bool muted)
{
	transport->output.muted = muted;
}

static const struct image *image_of(const struct ring_transport *transport, pid_t pid)
{
	return g_hash_table_lookup(transport->images, GINT_TO_POINTER(pid));
}

static void admit(struct ring_transport *transport, const struct offer *offer)
{
	const struct image *known = image_of(transport, offer->pid);
	const struct image image = { offer->hello.image, offer->serial };
	struct member member = { .foreign = offer->hello.flags & RING_HELLO_FOREIGN,
				 .image = image.id };
	const int err =
		thread_ring_map(&member.ring, offer, transport->chunks, transport->accepted_until);

	close(offer->fd);
	transport->unmappable += err == -ENOMEM;
	transport->rendezvous.refused += err && err != -ENOMEM;
	if (err)
		return;

	g_array_append_val(transport->members, member);
	if (!known || known->serial < image.serial)
		g_hash_table_insert(transport->images, GINT_TO_POINTER(offer->pid),
				    g_memdup2(&image, sizeof(image)));
}

void ring_transport_accept(struct ring_transport *transport)
{
	g_autoptr(GArray) offers = array_of(struct offer);
	const uint64_t now = clock_perf_now();
	bool more = true;

	for (int batch = 0; more && batch < MAX_BATCHES; batch++) {
		more = rendezvous_collect(&transport->rendezvous, g_array_set_size(offers, 0));
		array_for_each(const struct offer, offer, offers)
			admit(transport, offer);
	}
	if (!more)
		transport->accepted_until = now;
}

bool ring_transport_see_mapping(struct ring_transport *transport, const struct mmap2_record *record)
{
	if (!g_str_has_prefix(record->path, "/memfd:" RING_MEMFD_NAME))
		return false;

	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		g_hash_table_insert(transport->tids, GSIZE_TO_POINTER(record->extra.inode),
				    GUINT_TO_POINTER(record->body.tid));
	return true;
}

static void translate_tid(struct ring_transport *transport, struct member *member)
{
	void *tid;

	member->foreign = false;
	member->ring.tid_is_known = g_hash_table_steal_extended(
		transport->tids, GSIZE_TO_POINTER(member->ring.inode), NULL, &tid);
	if (member->ring.tid_is_known)
		member->ring.origin.tid = GPOINTER_TO_UINT(tid);
	else
		transport->untranslated++;
}

/* A thread retires its own ring, but exit and exec give it no chance to. */
static void find_orphans(struct ring_transport *transport)
{
	array_for_each(struct member, member, transport->members) {
		const pid_t pid = (pid_t)member->ring.origin.pid;

		if (kill(pid, 0) && errno == ESRCH)
			g_hash_table_remove(transport->images, GINT_TO_POINTER(pid));
		member->orphaned =
			!image_of(transport, pid) || image_of(transport, pid)->id != member->image;
	}
}

static void dismiss(struct ring_transport *transport, unsigned int index, uint64_t now)
{
	struct thread_ring *ring = &array_at(struct member, transport->members, index)->ring;

	thread_ring_finish(ring, &transport->output, now);
	transport->damaged += ring->damaged;
	g_array_remove_index_fast(transport->members, index);
}

void ring_transport_drain(struct ring_transport *transport)
{
	const uint64_t now = clock_perf_now(), before = transport->output.written;
	uint64_t found;

	counter_clock_tick(&transport->output.clock);
	if (now - transport->swept_at >= SWEEP_NS) {
		transport->swept_at = now;
		find_orphans(transport);
	}

	for (unsigned int i = transport->members->len; i-- > 0;) {
		struct member *member = array_at(struct member, transport->members, i);
		/* Before the drain, which then gets all that there will ever be. */
		const bool is_over = member->orphaned || thread_ring_is_retired(&member->ring);

		if (member->foreign)
			translate_tid(transport, member);
		thread_ring_drain(&member->ring, &transport->output, now);
		if (is_over)
			dismiss(transport, i, now);
	}

	found = transport->output.written - before;
	if (found)
		transport->patience = found >= FLOOD_MARKERS ? 0 : BUSY_SLEEP_MS;
	else
		transport->patience = MIN(transport->patience + 1, IDLE_SLEEP_MS);
}

int ring_transport_patience(const struct ring_transport *transport)
{
	return transport->patience;
}

uint64_t ring_transport_settled(const struct ring_transport *transport)
{
	uint64_t settled = transport->accepted_until;

	array_for_each(const struct member, member, transport->members)
		settled = MIN(settled, member->ring.settled);
	return settled;
}

bool ring_transport_has_writers(struct ring_transport *transport)
{
	ring_transport_accept(transport);
	find_orphans(transport);
	array_for_each(const struct member, member, transport->members)
		if (!member->orphaned)
			return true;
	return false;
}

void ring_transport_stop(struct ring_transport *transport)
{
	rendezvous_stop(&transport->rendezvous);
	ring_transport_accept(transport);
}

static void explain_ringless(uint64_t count, int reason)
{
	const char *why = g_strerror(reason), *remedy = NULL;

	if (reason == EACCES || reason == ENOENT) {
		why = "the program had changed its user or its root folder";
		remedy = "--transport=kernel";
	} else if (reason == ENOMEM || reason == EFBIG) {
		remedy = "a smaller --ring-size, or higher limits (ulimit -v, -f)";
	} else if (reason == EDEADLK) {
		why = "signal handlers interrupted markers, or jumped out of them, more than three deep";
	} else if (reason == ECHILD) {
		why = "they came from a child of vfork()";
	}
	note("%" PRIu64 " markers were lost for want of a ring: %s", count, why);
	if (remedy)
		suggest("%s", remedy);
}

static void explain_trouble(const struct ring_transport *transport)
{
	if (transport->damaged)
		note("the program overwrote %" PRIu64
		     " of its rings; their later markers are missing, and not counted",
		     transport->damaged);
	if (transport->rendezvous.refused)
		note("refused %" PRIu64
		     " rings, which were another user's or not valid; their markers are not counted",
		     transport->rendezvous.refused);
	if (transport->unmappable) {
		note("markrec had no address space left for %" PRIu64
		     " rings; their markers are missing, and not counted",
		     transport->unmappable);
		suggest("a smaller --ring-size, or a higher 'ulimit -v' or vm.max_map_count");
	}
	if (!transport->rendezvous.accepted)
		note("no program sent a marker: it must use libperfmark, and keep its user and $" RING_ENVIRONMENT);
	if (transport->untranslated)
		note("%" PRIu64
		     " threads that may be in another pid namespace keep their own idea of their tid",
		     transport->untranslated);
}

void ring_transport_finish(struct ring_transport *transport, struct capture_totals *totals)
{
	struct ring_output *output = &transport->output;
	const struct marker_origin nowhere = { .time = clock_perf_now() };
	int reason = 0;
	const uint64_t ringless = rendezvous_lost(&transport->rendezvous, &reason);

	while (transport->members->len)
		dismiss(transport, transport->members->len - 1, nowhere.time);

	totals->marker_ring_size = output->lost ? (size_t)transport->chunks * RING_CHUNK_SIZE : 0;
	if (ringless) {
		marker_loss_write(output->writer, &output->format, &nowhere, ringless);
		explain_ringless(ringless, reason);
	}
	explain_trouble(transport);

	totals->markers =
		(struct tally){ .written = output->written, .lost = output->lost + ringless };
	totals->markers_emitted = totals->markers.written + totals->markers.lost;
	if (totals->markers.lost)
		writer_add(
			output->writer, PERF_RECORD_LOST_SAMPLES, 0, &totals->markers.lost,
			sizeof(totals->markers.lost),
			&(struct record_trailer){ .time = nowhere.time, .id = output->format.id });
}
