/* SPDX-License-Identifier: GPL-2.0 */
/* Writes JSON as it comes, since a recording's may not fit in memory. */
#ifndef MARKREC_OUTPUT_JSON_H
#define MARKREC_OUTPUT_JSON_H

#include <stdbool.h>

#include "output/sink.h"

struct json_out {
	struct sink *sink;
	bool needs_comma;
	bool needs_line;
	struct json_object *string;
	GString *valid;
};

void json_out_init(struct json_out *out, struct sink *sink);
void json_out_release(struct json_out *out);

/* A key is a literal of ours. It is NULL in an array, and after json_out_key(). */
void json_out_open(struct json_out *out, const char *key, char bracket);
void json_out_close(struct json_out *out, char bracket);
void json_out_key(struct json_out *out, const char *text, size_t len);
void json_out_text(struct json_out *out, const char *key, const char *text, size_t len);
void json_out_string(struct json_out *out, const char *key, const char *text);
void json_out_number(struct json_out *out, const char *key, uint64_t number);
void json_out_signed(struct json_out *out, const char *key, int64_t number);
void json_out_real(struct json_out *out, const char *key, double number);

/* As a string, since most readers would round it to 53 bits. */
void json_out_exact(struct json_out *out, const char *key, uint64_t number);

/* Nanoseconds in a larger unit, whose last `digits` digits follow the point. */
void json_out_scaled(struct json_out *out, const char *key, uint64_t ns, unsigned int digits);

/* JSON of ours, such as null. */
void json_out_raw(struct json_out *out, const char *key, const char *json);

/* The next value starts a line. */
static inline void json_out_line(struct json_out *out)
{
	out->needs_line = true;
}

#endif
