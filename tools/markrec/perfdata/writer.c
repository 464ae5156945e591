// SPDX-License-Identifier: GPL-2.0
#include "perfdata/block.h"
#include "perfdata/writer.h"

/* A back end's room may have left the cache. */
#define PREFETCH_AHEAD 1024

struct writer {
	const struct writer_ops *ops;
	void *backend;
	struct writer *below; /* or NULL */
	struct file_section data;
	int error;
	size_t used;
	uint8_t *buffer;
	uint8_t own_buffer[] __attribute__((aligned(8)));
};

struct writer *writer_new(const struct writer_ops *ops, void *backend, uint64_t data_offset)
{
	struct writer *writer = g_malloc0(sizeof(*writer) + (ops->room ? 0 : BLOCK_SIZE));

	writer->buffer = ops->room ? ops->room(backend) : writer->own_buffer;
	writer->ops = ops;
	writer->backend = backend;
	writer->data.offset = data_offset;
	return writer;
}

struct writer *writer_new_above(const struct writer_ops *ops, void *backend, struct writer *below)
{
	struct writer *writer = writer_new(ops, backend, 0);

	writer->below = below;
	return writer;
}

void writer_free(struct writer *writer)
{
	while (writer) {
		struct writer *below = writer->below;

		if (writer->ops->free)
			writer->ops->free(writer->backend);
		g_free(writer);
		writer = below;
	}
}

int writer_flush(struct writer *writer)
{
	const size_t size = writer->used;

	writer->used = 0;
	if (writer->error || !size)
		return writer->error;

	writer->error = writer->ops->write(writer->backend, writer->buffer, size);
	if (!writer->error)
		writer->data.size += size;
	if (writer->ops->room)
		writer->buffer = writer->ops->room(writer->backend);
	return writer->error;
}

void writer_fail(struct writer *writer, int err)
{
	writer->error = writer->error ?: err;
}

void *writer_reserve(struct writer *writer, uint16_t size)
{
	if (G_UNLIKELY(writer->used + size > BLOCK_SIZE))
		writer_flush(writer);
	return writer->buffer + writer->used;
}

void *writer_append(struct writer *writer, uint16_t size)
{
	uint8_t *room = writer_reserve(writer, size);

	__builtin_prefetch(room + PREFETCH_AHEAD, 1);
	writer->used += size;
	return room;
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
	return writer->data;
}

struct file_section writer_stored(const struct writer *writer)
{
	while (writer->below)
		writer = writer->below;
	return writer->data;
}

int writer_finish(struct writer *writer, uint64_t *size)
{
	const int err = writer_flush(writer);

	return writer->ops->finish ? writer->ops->finish(writer->backend, err, size) : err;
}
