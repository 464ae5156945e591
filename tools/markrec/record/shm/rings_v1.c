// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "base/array.h"
#include "record/shm/missing.h"
#include "record/shm/rings_v1.h"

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

void rings_v1_init(struct rings_v1 *all, uint32_t chunks)
{
	*all = (struct rings_v1){
		.chunks = chunks,
		.rings = array_of(struct shm_ring),
		.images = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.tids = g_hash_table_new(NULL, NULL),
	};
}

void rings_v1_release(struct rings_v1 *all)
{
	array_for_each(struct shm_ring, ring, all->rings)
		ring_reader_unmap(&ring->reader);
	g_array_unref(all->rings);
	g_hash_table_unref(all->images);
	g_hash_table_unref(all->tids);
}

static const struct image *image_of(const struct rings_v1 *all, pid_t pid)
{
	return g_hash_table_lookup(all->images, GINT_TO_POINTER(pid));
}

int rings_v1_admit(struct rings_v1 *all, const struct ring_request *request, uint64_t since)
{
	const struct image *known = image_of(all, request->pid);
	const struct image image = { request->hello.image, request->serial };
	struct shm_ring ring = { .foreign = request->hello.flags & RING_HELLO_FOREIGN,
				 .image = image.id };
	const int err = ring_reader_map(&ring.reader, request, all->chunks, since);

	close(request->fd);
	if (err)
		return err;

	g_array_append_val(all->rings, ring);
	if (!known || known->serial < image.serial)
		g_hash_table_insert(all->images, GINT_TO_POINTER(request->pid),
				    g_memdup2(&image, sizeof(image)));
	return 0;
}

bool rings_v1_see_mapping(struct rings_v1 *all, const struct mmap2_record *record)
{
	if (!g_str_has_prefix(record->path, "/memfd:" RING_MEMFD_NAME))
		return false;

	if (!(record->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		g_hash_table_insert(all->tids, GSIZE_TO_POINTER(record->extra.inode),
				    GUINT_TO_POINTER(record->body.tid));
	return true;
}

static void translate_tid(struct rings_v1 *all, struct shm_ring *ring)
{
	void *tid;

	ring->foreign = false;
	ring->reader.tid_is_known = g_hash_table_steal_extended(
		all->tids, GSIZE_TO_POINTER(ring->reader.inode), NULL, &tid);
	if (ring->reader.tid_is_known)
		ring->reader.stream.origin.tid = GPOINTER_TO_UINT(tid);
	else
		all->untranslated++;
}

/* A thread retires its own ring, but exit and exec give it no chance to. */
bool rings_v1_find_orphans(struct rings_v1 *all)
{
	bool has_others = false;

	array_for_each(struct shm_ring, ring, all->rings) {
		const pid_t pid = (pid_t)ring->reader.stream.origin.pid;

		if (task_has_gone(pid))
			g_hash_table_remove(all->images, GINT_TO_POINTER(pid));
		ring->orphaned = !image_of(all, pid) || image_of(all, pid)->id != ring->image;
		has_others |= !ring->orphaned;
	}
	return has_others;
}

void rings_v1_drain(struct rings_v1 *all, struct ring_output *output, struct tasks *tasks,
		    uint64_t now, bool is_last)
{
	for (unsigned int i = all->rings->len; i-- > 0;) {
		struct shm_ring *ring = array_at(struct shm_ring, all->rings, i);
		const struct ring_stream *stream = &ring->reader.stream;
		/* Test this before the drain, which then gets the last markers of the ring. */
		const bool is_done =
			is_last || ring->orphaned || ring_reader_is_retired(&ring->reader);

		if (ring->foreign)
			translate_tid(all, ring);
		ring_reader_drain(&ring->reader, output, now);
		if (!is_done)
			continue;

		ring_reader_finish(&ring->reader, output, now);
		all->has_overflowed |= stream->dropped != 0;
		if (stream->damaged)
			missing_add(output->markers->header,
				    tasks_process(tasks, (pid_t)stream->origin.pid), NULL,
				    "it overwrote one of its rings");
		g_array_remove_index_fast(all->rings, i);
	}
}

uint64_t rings_v1_watermark(const struct rings_v1 *all)
{
	uint64_t watermark = UINT64_MAX;

	array_for_each(const struct shm_ring, ring, all->rings)
		watermark = MIN(watermark, ring->reader.stream.watermark);
	return watermark;
}
