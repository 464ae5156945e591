/* SPDX-License-Identifier: GPL-2.0 */
/*
 * output/ turns results into text: report/ fills the tables of table/, export/ writes other tools'
 * formats, and script/ prints records. All write to a sink: a buffer that flushes only complete
 * lines, so that other processes may share its descriptor.
 *
 * In: the results of analysis/, or the records of perfdata/.
 * Out: bytes on a file descriptor.
 * Called by: cmd/.
 */
#ifndef MARKREC_OUTPUT_SINK_H
#define MARKREC_OUTPUT_SINK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sink {
	int fd;
	int error; /* the first write error; later output is discarded */
	size_t batch; /* the end of a line flushes once this many bytes are buffered */
	char *start;
	char *at;
	char *end;
	uint64_t flushed; /* how many bytes */
};

void sink_init(struct sink *sink, int fd, size_t batch);
void sink_release(struct sink *sink);
int sink_flush(struct sink *sink);
void sink_grow(struct sink *sink, size_t room);

/* Returns where the next bytes go. The caller moves sink->at past those that it writes. */
static inline char *sink_room(struct sink *sink, size_t room)
{
	if (G_UNLIKELY(room > (size_t)(sink->end - sink->at)))
		sink_grow(sink, room);
	return sink->at;
}

static inline void sink_bytes(struct sink *sink, const char *bytes, size_t len)
{
	sink->at = mempcpy(sink_room(sink, len), bytes, len);
}

static inline void sink_string(struct sink *sink, const char *text)
{
	sink_bytes(sink, text, strlen(text));
}

/* Returns the current offset in the buffer, for sink_pad(). */
static inline size_t sink_mark(const struct sink *sink)
{
	return (size_t)(sink->at - sink->start);
}

/* Adds spaces until width bytes follow the mark, and at least one. */
void sink_pad(struct sink *sink, size_t mark, size_t width);
void sink_escaped(struct sink *sink, const char *text, size_t len);

void sink_printf(struct sink *sink, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
void sink_fill(struct sink *sink, char fill, size_t count);

/* Right-aligns the number in `width` columns, padded with `fill`. */
void sink_decimal(struct sink *sink, uint64_t value, size_t width, char fill);
void sink_signed(struct sink *sink, int64_t value);
void sink_hex(struct sink *sink, uint64_t value);
void sink_end_line(struct sink *sink);

#endif
