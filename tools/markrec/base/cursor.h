/* SPDX-License-Identifier: GPL-2.0 */
/* Bounds-checked reads from untrusted bytes, and appends to a GByteArray. */
#ifndef MARKREC_BASE_CURSOR_H
#define MARKREC_BASE_CURSOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Reading past the end gives zeros and sets overrun, so one check can follow many reads. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	/* An empty GBytes has a NULL pointer, and even NULL + 0 is undefined. */
	bytes = bytes ?: "";
	return (struct cursor){ .at = bytes, .end = (const uint8_t *)bytes + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

/* Advances by size and returns the skipped bytes, or NULL on an overrun. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (G_UNLIKELY(size > cursor_left(cursor))) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	return start;
}

static inline const void *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	uint64_t total;

	return cursor_take(cursor,
			   __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
	const void *from = cursor_take(cursor, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	uint32_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	uint64_t value;

	cursor_copy(cursor, &value, sizeof(value));
	return value;
}

static inline const char *cursor_string(struct cursor *cursor)
{
	const char *text =
		cursor_take(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);

	return text ? text : "";
}

static inline void bytes_put(GByteArray *out, const void *bytes, size_t size)
{
	g_byte_array_append(out, bytes, (guint)size);
}

static inline void bytes_put_u32(GByteArray *out, uint32_t value)
{
	bytes_put(out, &value, sizeof(value));
}

static inline void bytes_put_u64(GByteArray *out, uint64_t value)
{
	bytes_put(out, &value, sizeof(value));
}

static inline size_t string_padded_size(const char *text, size_t align)
{
	return (strlen(text) + align) / align * align;
}

/* Appends the text, then at least one NUL, up to a multiple of align. */
static inline void bytes_put_string(GByteArray *out, const char *text, size_t align)
{
	const size_t size = string_padded_size(text, align);

	g_byte_array_set_size(out, out->len + (guint)size);
	strncpy((char *)out->data + out->len - size, text, size);
}

#endif
