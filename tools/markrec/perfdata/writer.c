// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/pipe.h"
#include "perfdata/preamble.h"
#include "perfdata/writeback.h"
#include "perfdata/writer.h"

struct writer {
	int fd;
	bool is_pipe;
	int error;
	const char *name;
	const struct header *header;
	struct file_header file;
	/* Two earlier sizes of the data, a buffer apart. Records start there. */
	uint64_t checkpoints[2];
	struct writeback writeback;
	writer_divert_fn divert;
	void *divert_context;
	size_t used;
	uint8_t buffer[BLOCK_SIZE] __attribute__((aligned(8)));
};

int file_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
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

int file_explain_write(const char *name, int err)
{
	note("cannot write %s: %s", name, g_strerror(-err));
	suggest("-o FILE, naming a regular file on a disk with room");
	return err;
}

static uint64_t put_features(const struct header *header, GByteArray *out, uint64_t offset)
{
	struct sections sections;
	uint64_t bits;

	sections_describe(&sections, header);
	bits = sections_pack(&sections, out, offset);
	sections_release(&sections);
	return bits;
}

int writer_open_file(struct writer **result, int fd, const char *name, const struct header *header)
{
	struct writer *writer = g_new0(struct writer, 1);
	g_autoptr(GByteArray) preamble = NULL;
	struct sections spare;
	int err;

	writer->fd = fd;
	writer->writeback.fd = fd;
	writer->name = name;
	writer->header = header;
	*result = writer;

	/* It tells a recording that is still running from one whose recorder has died. */
	flock(fd, LOCK_SH | LOCK_NB);
	sections_describe(&spare, header);
	preamble = preamble_build(header, &spare, &writer->file);
	sections_release(&spare);
	err = file_write_at(fd, preamble->data, preamble->len, 0);
	return err ? file_explain_write(writer->name, err) : 0;
}

int writer_open_pipe(struct writer **result, int fd, const struct header *header)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer->fd = fd;
	writer->is_pipe = true;
	writer->header = header;
	*result = writer;
	return pipe_begin(fd, header);
}

struct writer *writer_new_diverted(writer_divert_fn divert, void *context)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer->divert = divert;
	writer->divert_context = context;
	return writer;
}

void writer_free(struct writer *writer)
{
	if (writer)
		writeback_stop(&writer->writeback);
	g_free(writer);
}

int writer_flush(struct writer *writer)
{
	struct file_section *data = &writer->file.data;
	const size_t size = writer->used;

	writer->used = 0;
	if (writer->error || !size)
		return writer->error;

	if (writer->divert) {
		writer->divert(writer->divert_context, writer->buffer, size);
		data->size += size;
		return 0;
	}

	if (writer->is_pipe) {
		writer->error = pipe_write(writer->fd, writer->buffer, size);
		data->size += size;
		return writer->error;
	}

	writer->error = file_write_at(writer->fd, writer->buffer, size, data->offset + data->size);
	if (writer->error)
		return file_explain_write(writer->name, writer->error);

	data->size += size;
	writeback_advance(&writer->writeback, data->offset + data->size);
	if (data->size - writer->checkpoints[1] >= BLOCK_SIZE / 2) {
		writer->checkpoints[0] = writer->checkpoints[1];
		writer->checkpoints[1] = data->size;
	}
	return 0;
}

void *writer_append(struct writer *writer, uint16_t size)
{
	if (G_UNLIKELY(writer->used + size > BLOCK_SIZE))
		writer_flush(writer);

	writer->used += size;
	return writer->buffer + writer->used - size;
}

void *writer_copy(struct writer *writer, const struct perf_event_header *record)
{
	return memcpy(writer_append(writer, record->size), record, record->size);
}

void writer_add(struct writer *writer, enum perf_event_type type, uint16_t misc, const void *body,
		size_t size, const struct record_trailer *trailer)
{
	const uint16_t total =
		(uint16_t)(sizeof(struct perf_event_header) + size + sizeof(*trailer));
	struct perf_event_header *record = writer_append(writer, total);

	*record = (struct perf_event_header){ .type = type, .misc = misc, .size = total };
	memcpy(mempcpy(record + 1, body, size), trailer, sizeof(*trailer));
}

void writer_add_comm(struct writer *writer, uint32_t pid, uint32_t tid, uint64_t time,
		     const char *comm)
{
	struct {
		uint32_t pid, tid;
		char comm[COMM_SIZE];
	} body = { .pid = pid, .tid = tid };

	g_strlcpy(body.comm, comm, sizeof(body.comm));
	writer_add(writer, PERF_RECORD_COMM, 0, &body, sizeof(body),
		   &(struct record_trailer){ .pid = pid, .tid = tid, .time = time });
}

void writer_end_round(struct writer *writer)
{
	struct perf_event_header *record = writer_append(writer, sizeof(*record));

	*record = (struct perf_event_header){ .type = RECORD_FINISHED_ROUND,
					      .size = sizeof(*record) };
}

struct file_section writer_data(const struct writer *writer)
{
	return writer->file.data;
}

/* The header goes last: until then its data size is 0, which marks the file as unfinished. */
static int seal(struct writer *writer, const struct header *header, uint64_t *size)
{
	const uint64_t end = writer->file.data.offset + writer->file.data.size;
	g_autoptr(GByteArray) tail = g_byte_array_new();
	int err;

	writer->file.features[0] = put_features(header, tail, end);
	err = file_write_at(writer->fd, tail->data, tail->len, end);

	*size = end + tail->len;
	return err ? err : file_write_at(writer->fd, &writer->file, sizeof(writer->file), 0);
}

/* Returns the size of the whole records among that many bytes of the data. */
static uint64_t whole_size_within(struct writer *writer, uint64_t limit)
{
	uint64_t size = writer->checkpoints[0] <= limit ? writer->checkpoints[0] : 0, more;

	do {
		const ssize_t count =
			pread(writer->fd, writer->buffer, MIN(limit - size, BLOCK_SIZE),
			      (off_t)(writer->file.data.offset + size));

		more = block_measure(writer->buffer, (size_t)MAX(count, 0)).size;
		size += more;
	} while (more);
	return size;
}

/* Its end takes the place of the last few records, which needs no more room than the file has. */
static bool seal_early(struct writer *writer, uint64_t *size)
{
	g_autoptr(GByteArray) tail = g_byte_array_new();
	struct file_section *data = &writer->file.data;
	struct header header = *writer->header;
	struct stat st;

	header.ends_early = true;
	put_features(&header, tail, 0);
	if (fstat(writer->fd, &st) || (uint64_t)st.st_size < data->offset + tail->len)
		return false;

	data->size = whole_size_within(writer, (uint64_t)st.st_size - data->offset - tail->len);
	return data->size && !seal(writer, &header, size) && !ftruncate(writer->fd, (off_t)*size);
}

int writer_finish(struct writer *writer, uint64_t *size)
{
	int err = writer_flush(writer);

	if (writer->is_pipe)
		return err ?: pipe_end(writer->fd, writer->header);

	writeback_stop(&writer->writeback);
	if (!err) {
		err = seal(writer, writer->header, size);
		if (!err)
			return 0;
		file_explain_write(writer->name, err);
	}

	if (seal_early(writer, size))
		note("%s is readable, but holds only the start of the recording", writer->name);
	return err;
}
