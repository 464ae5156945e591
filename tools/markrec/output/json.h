/* SPDX-License-Identifier: GPL-2.0 */
/* A streaming JSON writer, since the JSON of a recording may not fit in memory. */
#ifndef MARKREC_OUTPUT_JSON_H
#define MARKREC_OUTPUT_JSON_H

#include "output/sink.h"

/* Set the sink and zero the rest. There is nothing to release. */
struct json_writer {
	struct sink *sink;
	bool needs_comma;
	bool needs_line;
	bool is_one_line; /* however long it gets */
	bool is_in_html; /* then no text may have a "<", which could end the element */
};

/* A key is written unescaped, so it must be a literal. Pass NULL in an array, or after json_key(). */
void json_open(struct json_writer *out, const char *key, char bracket);
void json_close(struct json_writer *out, char bracket);
void json_key(struct json_writer *out, const char *text, size_t len);
void json_text(struct json_writer *out, const char *key, const char *text, size_t len);
void json_string(struct json_writer *out, const char *key, const char *text);
void json_u64(struct json_writer *out, const char *key, uint64_t number);
void json_s64(struct json_writer *out, const char *key, int64_t number);
void json_real(struct json_writer *out, const char *key, double number);

/* Writes the number as a string, since most JSON readers would round it to 53 bits. */
void json_u64_string(struct json_writer *out, const char *key, uint64_t number);

/* Writes ns / 10^digits, exactly. */
void json_scaled(struct json_writer *out, const char *key, uint64_t ns, unsigned int digits);

/* Writes text that is valid JSON already, such as null. */
void json_raw(struct json_writer *out, const char *key, const char *json);

/* The next value starts a line. */
static inline void json_break_line(struct json_writer *out)
{
	out->needs_line = true;
}

#endif
