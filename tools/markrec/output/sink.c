// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/escape.h"
#include "output/sink.h"

#define MAX_DIGITS 20

void sink_init(struct sink *sink, int fd, size_t batch)
{
	char *buffer = g_malloc(2 * batch);

	*sink = (struct sink){ fd, 0, batch, buffer, buffer, buffer + 2 * batch, 0 };
}

void sink_release(struct sink *sink)
{
	g_free(sink->start);
}

int sink_flush(struct sink *sink)
{
	for (const char *from = sink->start; from < sink->at && !sink->error;) {
		const ssize_t count = write(sink->fd, from, (size_t)(sink->at - from));

		if (count >= 0)
			from += count;
		else if (errno == EAGAIN) /* another process made the descriptor non-blocking */
			poll(&(struct pollfd){ .fd = sink->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			sink->error = -errno;
	}
	sink->flushed += sink_mark(sink);
	sink->at = sink->start;
	return sink->error;
}

void sink_grow(struct sink *sink, size_t room)
{
	const size_t used = sink_mark(sink), size = 2 * (used + room);

	sink->start = g_realloc(sink->start, size);
	sink->at = sink->start + used;
	sink->end = sink->start + size;
}

void sink_fill(struct sink *sink, char fill, size_t count)
{
	memset(sink_room(sink, count), fill, count);
	sink->at += count;
}

void sink_pad(struct sink *sink, size_t mark, size_t width)
{
	const size_t used = sink_mark(sink) - mark;

	sink_fill(sink, ' ', used < width ? width - used : 1);
}

void sink_escaped(struct sink *sink, const char *text, size_t len)
{
	sink->at = escape_text(sink_room(sink, len * ESCAPE_GROWTH), text, len);
}

void sink_printf(struct sink *sink, const char *fmt, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	sink_string(sink, text);
}

void sink_decimal(struct sink *sink, uint64_t value, size_t width, char fill)
{
	char digits[MAX_DIGITS];
	size_t count = 0;

	do {
		digits[MAX_DIGITS - ++count] = (char)('0' + value % 10);
		value /= 10;
	} while (value);

	if (count < width)
		sink_fill(sink, fill, width - count);
	sink_bytes(sink, digits + MAX_DIGITS - count, count);
}

void sink_signed(struct sink *sink, int64_t value)
{
	if (value < 0)
		sink_bytes(sink, "-", 1);
	sink_decimal(sink, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, ' ');
}

void sink_hex(struct sink *sink, uint64_t value)
{
	char *to = mempcpy(sink_room(sink, MAX_DIGITS), "0x", 2);

	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[value >> shift & 0xf];
	sink->at = to;
}

void sink_end_line(struct sink *sink)
{
	sink_bytes(sink, "\n", 1);
	if (sink_mark(sink) >= sink->batch)
		sink_flush(sink);
}
