/* SPDX-License-Identifier: GPL-2.0 */
/* Buffered text output that writes whole lines, so that others may share the descriptor. */
#ifndef MARKREC_OUTPUT_SINK_H
#define MARKREC_OUTPUT_SINK_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct sink {
	int fd;
	int error; /* the first; later output is discarded */
	size_t batch; /* lines go out once this many bytes wait */
	char *start;
	char *at;
	char *end;
	bool has_written;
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

/* Marks a place on the current line, for sink_pad(). */
static inline size_t sink_mark(const struct sink *sink)
{
	return (size_t)(sink->at - sink->start);
}

/* Adds spaces until width bytes follow the mark, and at least one. */
void sink_pad(struct sink *sink, size_t mark, size_t width);
void sink_escaped(struct sink *sink, const char *text, size_t len);

void sink_printf(struct sink *sink, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
void sink_fill(struct sink *sink, char fill, size_t count);

/* Right-aligned in width, behind the fill character. */
void sink_decimal(struct sink *sink, uint64_t value, size_t width, char fill);
void sink_signed(struct sink *sink, int64_t value);
void sink_hex(struct sink *sink, uint64_t value);
void sink_end_line(struct sink *sink);

#endif
