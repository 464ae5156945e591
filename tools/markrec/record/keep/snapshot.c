// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/outfile.h"
#include "record/keep/snapshot.h"

#define CHUNKS_PER_STEP 16

struct snapshot {
	char *path;
	char *partial; /* the name until the file is complete, so that no script reads half a file */
	int fd;
	struct header header;
	struct writer *writer;
	struct chunk_queue records;
	size_t last_used; /* the last chunk's size at the start, since that chunk keeps filling */
	uint64_t size;
};

int snapshot_start(struct snapshot **result, const char *output, const struct header *header,
		   const struct machine *machine, const struct chunk_queue *records)
{
	struct snapshot *snapshot = g_new0(struct snapshot, 1);
	g_autofree char *directory = g_path_get_dirname(output);
	int err;

	*result = snapshot;
	snapshot->path = outfile_stamped_path(output, &(int64_t){ 0 });
	snapshot->partial = g_build_filename(directory, ".markrec-XXXXXX", NULL);
	snapshot->fd = g_mkstemp_full(snapshot->partial, O_RDWR | O_CLOEXEC, OUTFILE_MODE);
	if (snapshot->fd < 0)
		return fail(-errno, "cannot write %s: %m", snapshot->path);

	for (const GList *link = records->chunks.head; link; link = link->next) {
		g_queue_push_tail(&snapshot->records.chunks, g_rc_box_acquire(link->data));
		snapshot->last_used = ((const struct chunk *)link->data)->used;
	}

	/* A shallow copy of the recording's header, with a time range of its own. */
	snapshot->header = *header;
	snapshot->header.first_time = 0;
	snapshot->header.last_time = 0;
	err = writer_open_file(&snapshot->writer, snapshot->fd, snapshot->path, &snapshot->header);
	if (!err)
		machine_synthesize(machine, snapshot->writer);
	return err;
}

static void write_oldest_chunk(struct snapshot *snapshot)
{
	const struct chunk *chunk = chunk_queue_oldest(&snapshot->records);
	const size_t used =
		snapshot->records.chunks.length == 1 ? snapshot->last_used : chunk->used;

	for (size_t at = 0; at < used;) {
		const struct sample_head *record = (const void *)(chunk->bytes + at);

		if (record->header.type == PERF_RECORD_SAMPLE)
			header_extend_time(&snapshot->header, record->time);
		writer_copy(snapshot->writer, &record->header);
		at += record->header.size;
	}
	chunk_queue_drop_oldest(&snapshot->records);
}

int snapshot_advance(struct snapshot *snapshot)
{
	int err;

	for (int i = 0; i < CHUNKS_PER_STEP && chunk_queue_oldest(&snapshot->records); i++)
		write_oldest_chunk(snapshot);
	writer_end_round(snapshot->writer);
	err = writer_flush(snapshot->writer);
	if (err || chunk_queue_oldest(&snapshot->records))
		return err ? err : 1;

	err = writer_finish(snapshot->writer, &snapshot->size);
	if (!err && rename(snapshot->partial, snapshot->path))
		err = fail(-errno, "cannot write %s: %m", snapshot->path);
	return err;
}

void snapshot_publish(const struct snapshot *snapshot, const char *output, bool is_first,
		      const char *reason)
{
	g_autofree char *old = g_strconcat(output, ".old", NULL);

	if ((is_first && rename(output, old) && errno != ENOENT) ||
	    link(snapshot->path, snapshot->partial) || rename(snapshot->partial, output))
		note("cannot make %s a hard link to %s: %m", output, snapshot->path);
	note("snapshot %s (%.1f MiB): %s", snapshot->path, (double)snapshot->size / (1 << 20),
	     reason);
}

void snapshot_free(struct snapshot *snapshot)
{
	writer_free(snapshot->writer);
	if (snapshot->fd >= 0) {
		unlink(snapshot->partial);
		close(snapshot->fd);
	}
	chunk_queue_release(&snapshot->records);
	g_free(snapshot->partial);
	g_free(snapshot->path);
	g_free(snapshot);
}
