// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/writer.h"
#include "perfdata/writer_file.h"

#define WRITEBACK_STEP ((off_t)8 << 20)

/* The first steps stay cached, so that a recording of ordinary size is read back at once. */
#define CACHED_STEPS 4

#define MAX_CLOCK_STEP_NS ((int64_t)NSEC_PER_SEC)

struct file_backend {
	struct writer_file file;
	const struct header *header;
	uint64_t wall_offset; /* as the file began */
	/* Two earlier sizes of the data, about a buffer apart. Each is the start of a record. */
	uint64_t checkpoints[2];
	size_t steps_queued;
	GThreadPool *writeback; /* NULL until the file is large */
};

static int write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count = pwrite(fd, (const uint8_t *)bytes + done, size - done,
					     (off_t)(offset + done));

		if (count < 0 && errno != EINTR)
			return -errno;
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

static int explain_error(const struct writer_file *file, int err)
{
	if (err) {
		note("cannot write %s: %s", file->name, g_strerror(-err));
		suggest("-o FILE, naming a regular file on a disk with room");
	}
	return err;
}

static uint64_t data_end(const struct writer_file *file)
{
	return file->head.data.offset + file->head.data.size;
}

static void put_backup(GByteArray *out, const struct features *features)
{
	struct file_backup backup = { .magic = BACKUP_MAGIC };
	const size_t at = out->len;
	uint64_t bits[FEATURE_WORDS];

	bytes_put(out, &backup, sizeof(backup));
	features_pack(features, out, 0, bits);
	backup.features = bits[0];
	memcpy(out->data + at, &backup, sizeof(backup));
	bytes_put(out, &(uint64_t){ 0 }, -out->len % sizeof(uint64_t));
}

/* The file header, each event's ids, the attrs that point to the ids, and the backup features. */
int writer_file_begin(struct writer_file *file, const struct header *header,
		      const struct features *features)
{
	g_autoptr(GByteArray) attrs = g_byte_array_new();
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct file_header *head = &file->head;

	g_byte_array_set_size(out, sizeof(*head));
	pointers_for_each(const struct event, event, header->events) {
		const struct file_section ids = { out->len, event->ids->len * sizeof(uint64_t) };
		struct perf_event_attr attr = event->attr;

		/* An attr that was read from a file may have had another size. */
		attr.size = FILE_ATTR_SIZE;
		bytes_put(out, event->ids->data, ids.size);
		bytes_put(attrs, &attr, FILE_ATTR_SIZE);
		bytes_put(attrs, &ids, sizeof(ids));
	}

	*head = (struct file_header){
		.magic = FILE_MAGIC,
		.size = sizeof(*head),
		.attr_size = FILE_ATTR_SIZE + sizeof(struct file_section),
		.attrs = { out->len, attrs->len },
	};
	bytes_put(out, attrs->data, attrs->len);
	put_backup(out, features);
	head->data.offset = out->len;
	memcpy(out->data, head, sizeof(*head));
	return explain_error(file, write_at(file->fd, out->data, out->len, 0));
}

int writer_file_append(struct writer_file *file, const void *records, size_t size)
{
	const int err = write_at(file->fd, records, size, data_end(file));

	if (!err)
		file->head.data.size += size;
	return explain_error(file, err);
}

/* The header goes last: until then its data size is 0, which marks the file as unfinished. */
static int write_end(struct writer_file *file, const struct features *features)
{
	g_autoptr(GByteArray) tail = g_byte_array_new();

	features_pack(features, tail, data_end(file), file->head.features);
	file->size = data_end(file) + tail->len;
	return write_at(file->fd, tail->data, tail->len, data_end(file)) ?:
		       write_at(file->fd, &file->head, sizeof(file->head), 0);
}

int writer_file_end(struct writer_file *file, const struct features *features)
{
	return explain_error(file, write_end(file, features));
}

/*
 * Sends a large recording to disk as it grows, and drops it from the page cache. The same few pages
 * are then reused: they do not evict the program's own files, and in a virtual machine they are far
 * faster than fresh pages. This runs on a thread of its own, so a slow disk delays no record.
 * After an error the pages just stay cached. Waiting for the write would hide its error from close().
 */
static void writeback_step(void *step, void *backend)
{
	const int fd = ((const struct file_backend *)backend)->file.fd;
	const off_t offset = (off_t)GPOINTER_TO_SIZE(step) * WRITEBACK_STEP;
	const off_t cached = CACHED_STEPS * WRITEBACK_STEP;

	sync_file_range(fd, offset, WRITEBACK_STEP, SYNC_FILE_RANGE_WRITE);
	if (offset > cached)
		posix_fadvise(fd, cached, offset - cached, POSIX_FADV_DONTNEED);
}

static void writeback_advance(struct file_backend *backend)
{
	while (backend->steps_queued < data_end(&backend->file) / WRITEBACK_STEP) {
		const size_t step = backend->steps_queued++;

		if (step == CACHED_STEPS)
			backend->writeback =
				g_thread_pool_new(writeback_step, backend, 1, TRUE, NULL);
		if (backend->writeback)
			g_thread_pool_push(backend->writeback, GSIZE_TO_POINTER(step), NULL);
	}
}

/* The steps that are still queued are left to the kernel. */
static void writeback_stop(struct file_backend *backend)
{
	if (backend->writeback)
		g_thread_pool_free(g_steal_pointer(&backend->writeback), TRUE, TRUE);
}

static int file_write(void *context, const void *records, size_t size)
{
	struct file_backend *backend = context;
	const struct file_section *data = &backend->file.head.data;
	const int err = writer_file_append(&backend->file, records, size);

	if (err)
		return err;

	writeback_advance(backend);
	if (data->size - backend->checkpoints[1] >= BLOCK_SIZE / 2) {
		backend->checkpoints[0] = backend->checkpoints[1];
		backend->checkpoints[1] = data->size;
	}
	return 0;
}

/* Returns the size of the whole records among the first limit bytes of the data. */
static uint64_t whole_size_within(const struct file_backend *backend, uint64_t limit)
{
	uint64_t size = backend->checkpoints[0] <= limit ? backend->checkpoints[0] : 0, more;
	g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);

	do {
		const ssize_t count = pread(backend->file.fd, block, MIN(limit - size, BLOCK_SIZE),
					    (off_t)(backend->file.head.data.offset + size));

		more = block_measure(block, (size_t)MAX(count, 0)).size;
		size += more;
	} while (more);
	return size;
}

/* One offset cannot date the records on both sides of a step of the wall clock. */
static struct features final_features(const struct file_backend *backend,
				      const struct header *header)
{
	const int64_t step = (int64_t)(clock_wall_offset() - backend->wall_offset);
	struct features features = features_build(header);

	if (step > MAX_CLOCK_STEP_NS || step < -MAX_CLOCK_STEP_NS) {
		g_clear_pointer(&features.by_bit[FEATURE_CLOCK_DATA], g_bytes_unref);
		note("the wall clock was set, or the machine suspended, while recording: %s has no wall-clock times",
		     backend->file.name);
	}
	return features;
}

/* For a full disk: the features overwrite the last few records, so the file does not grow. */
static bool end_early(struct file_backend *backend)
{
	g_autoptr(GByteArray) tail = g_byte_array_new();
	struct writer_file *file = &backend->file;
	struct file_section *data = &file->head.data;
	struct header header = *backend->header;
	struct features features FEATURES_AUTO = {};
	struct stat st;

	header.ends_early = true;
	features = final_features(backend, &header);
	features_pack(&features, tail, 0, (uint64_t[FEATURE_WORDS]){});
	if (fstat(file->fd, &st) || (uint64_t)st.st_size < data->offset + tail->len)
		return false;

	data->size = whole_size_within(backend, (uint64_t)st.st_size - data->offset - tail->len);
	return data->size && !write_end(file, &features) && !ftruncate(file->fd, (off_t)file->size);
}

static int file_finish(void *context, int err, uint64_t *size)
{
	struct file_backend *backend = context;
	struct features features FEATURES_AUTO = final_features(backend, backend->header);

	writeback_stop(backend);
	err = err ?: writer_file_end(&backend->file, &features);
	if (err && end_early(backend))
		note("%s is readable, but holds only the start of the recording",
		     backend->file.name);
	*size = backend->file.size;
	return err;
}

static void file_free(void *backend)
{
	writeback_stop(backend);
	g_free(backend);
}

int writer_open_file(struct writer **result, int fd, const char *name, struct header *header)
{
	static const struct writer_ops ops = { .write = file_write,
					       .finish = file_finish,
					       .free = file_free };
	struct file_backend *backend = g_new(struct file_backend, 1);
	struct features features FEATURES_AUTO = features_build(header);
	int err;

	*backend = (struct file_backend){ .file = { .fd = fd, .name = name },
					  .header = header,
					  .wall_offset = clock_wall_offset() };
	/* The lock tells a recording that is still running from one whose recorder has died. */
	flock(fd, LOCK_SH | LOCK_NB);
	err = writer_file_begin(&backend->file, header, &features);
	*result = writer_compress(writer_new(&ops, backend, backend->file.head.data.offset),
				  &header->compression);
	return err;
}
