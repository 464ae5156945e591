// SPDX-License-Identifier: GPL-2.0
/* The writer's back end for perf's pipe mode, in which events and features are records too. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/features.h"
#include "perfdata/writer.h"

#define MAX_BODY (UINT16_MAX - 2 * sizeof(uint64_t))

struct pipe_backend {
	int fd;
	const struct header *header;
};

/* Writes every byte, however long the reader takes. */
static int pipe_write(void *backend, const void *bytes, size_t size)
{
	const int fd = ((const struct pipe_backend *)backend)->fd;

	for (size_t done = 0; done < size;) {
		const ssize_t count = write(fd, (const uint8_t *)bytes + done, size - done);

		if (count < 0 && errno == EPIPE)
			return fail(-EPIPE, "cannot write the recording: its reader has gone");
		if (count < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (count < 0 && errno != EINTR)
			return fail(-errno, "cannot write the recording to standard output: %m");
		done += (size_t)MAX(count, 0);
	}
	return 0;
}

static size_t padded_size(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static void put_padded(GByteArray *out, GBytes *bytes)
{
	const size_t size = g_bytes_get_size(bytes);

	bytes_put(out, g_bytes_get_data(bytes, NULL), size);
	bytes_put(out, &(uint64_t){ 0 }, padded_size(size) - size);
}

static void put_head(GByteArray *out, uint32_t type, size_t body_size)
{
	const struct perf_event_header head = { type, 0, (uint16_t)(sizeof(head) + body_size) };

	bytes_put(out, &head, sizeof(head));
}

static void put_event(GByteArray *out, const struct event *event)
{
	const size_t ids_size = event->ids->len * sizeof(uint64_t);

	put_head(out, RECORD_ATTR, FILE_ATTR_SIZE + ids_size);
	bytes_put(out, &event->attr, FILE_ATTR_SIZE);
	bytes_put(out, event->ids->data, ids_size);
}

/* Returns false, and puts nothing, if the feature is too large for a record. */
static bool put_feature(GByteArray *out, const struct features *features, enum file_feature bit)
{
	const size_t size = padded_size(g_bytes_get_size(features->by_bit[bit]));

	if (size > MAX_BODY)
		return false;
	put_head(out, RECORD_FEATURE, sizeof(uint64_t) + size);
	bytes_put_u64(out, bit);
	put_padded(out, features->by_bit[bit]);
	return true;
}

/* The tracing data follows its record, and is not counted in the record's size. */
static void put_tracing_data(GByteArray *out, GBytes *bytes)
{
	put_head(out, RECORD_TRACING_DATA, 2 * sizeof(uint32_t));
	bytes_put_u32(out, (uint32_t)padded_size(g_bytes_get_size(bytes)));
	bytes_put_u32(out, 0);
	put_padded(out, bytes);
}

/* The section's entries are records, but for their type and for the padding that perf 7.2 requires. */
static void put_build_ids(GByteArray *out, GBytes *bytes)
{
	struct perf_event_header head;
	size_t left;

	for (const uint8_t *at = g_bytes_get_data(bytes, &left); block_peek(at, left, &head);
	     at += head.size, left -= head.size) {
		const struct perf_event_header padded = { RECORD_BUILD_ID, head.misc,
							  (uint16_t)padded_size(head.size) };

		bytes_put(out, &padded, sizeof(padded));
		bytes_put(out, at + sizeof(head), head.size - sizeof(head));
		bytes_put(out, &(uint64_t){ 0 }, padded.size - head.size);
	}
}

static int pipe_begin(struct pipe_backend *backend)
{
	/* Readers can do without these, so a command line that is too long is no error. */
	static const enum file_feature optional[] = {
		FEATURE_HOSTNAME, FEATURE_OSRELEASE, FEATURE_ARCH,	 FEATURE_NRCPUS,
		FEATURE_CMDLINE,  FEATURE_CLOCKID,   FEATURE_CLOCK_DATA,
	};
	g_autoptr(GByteArray) out = g_byte_array_new();
	struct features features FEATURES_AUTO = features_build(backend->header);
	bool fits;

	bytes_put_u64(out, FILE_MAGIC);
	bytes_put_u64(out, FILE_PIPE_HEADER_SIZE);
	pointers_for_each(const struct event, event, backend->header->events)
		put_event(out, event);

	for (size_t i = 0; i < G_N_ELEMENTS(optional); i++)
		put_feature(out, &features, optional[i]);
	if (features.by_bit[FEATURE_COMPRESSED])
		put_feature(out, &features, FEATURE_COMPRESSED);
	fits = put_feature(out, &features, FEATURE_VERSION) &&
	       put_feature(out, &features, FEATURE_EVENT_DESC);
	put_tracing_data(out, features.by_bit[FEATURE_TRACING_DATA]);
	if (fits)
		return pipe_write(backend, out->data, out->len);

	note("cannot write to a pipe: the names of the events or of the spans take more than 64 KiB");
	suggest("-o FILE");
	return -E2BIG;
}

/* The time range goes last: a markrec stream without a time range was never finished. */
static int pipe_finish(void *context, int err, uint64_t *size G_GNUC_UNUSED)
{
	struct pipe_backend *backend = context;
	struct features features FEATURES_AUTO = features_build(backend->header);
	g_autoptr(GByteArray) out = g_byte_array_new();

	put_build_ids(out, features.by_bit[FEATURE_BUILD_ID]);
	if (put_feature(out, &features, FEATURE_VERSION))
		put_feature(out, &features, FEATURE_SAMPLE_TIME);
	return err ?: pipe_write(backend, out->data, out->len);
}

int writer_open_pipe(struct writer **result, int fd, struct header *header)
{
	static const struct writer_ops ops = { .write = pipe_write,
					       .finish = pipe_finish,
					       .free = g_free };
	struct pipe_backend *backend = g_new(struct pipe_backend, 1);

	*backend = (struct pipe_backend){ fd, header };
	*result = writer_compress(writer_new(&ops, backend, 0), &header->compression);
	return pipe_begin(backend);
}
