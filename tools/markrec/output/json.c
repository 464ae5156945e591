// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "base/escape.h"
#include "output/json.h"

/* A line is broken at this length, since the sink holds a whole line in memory. */
#define MAX_PENDING (1 << 20)

static void start_value(struct json_writer *out, const char *key)
{
	if (out->needs_comma)
		sink_bytes(out->sink, ",", 1);
	if (out->needs_line || (sink_mark(out->sink) > MAX_PENDING && !out->is_one_line))
		sink_end_line(out->sink);
	out->needs_comma = true;
	out->needs_line = false;
	if (key) {
		sink_bytes(out->sink, "\"", 1);
		sink_string(out->sink, key);
		sink_bytes(out->sink, "\":", 2);
	}
}

void json_open(struct json_writer *out, const char *key, char bracket)
{
	start_value(out, key);
	sink_bytes(out->sink, &bracket, 1);
	out->needs_comma = false;
}

void json_close(struct json_writer *out, char bracket)
{
	sink_bytes(out->sink, &bracket, 1);
	out->needs_comma = true;
}

void json_text(struct json_writer *out, const char *key, const char *text, size_t len)
{
	char *to;

	start_value(out, key);
	to = sink_room(out->sink, len * ESCAPE_JSON_GROWTH + 2);
	*to++ = '"';
	for (const char *angle; out->is_in_html && (angle = memchr(text, '<', len));) {
		to = stpcpy(escape_json(to, text, (size_t)(angle - text)), "\\u003c");
		len -= (size_t)(angle + 1 - text);
		text = angle + 1;
	}
	to = escape_json(to, text, len);
	*to++ = '"';
	out->sink->at = to;
}

void json_key(struct json_writer *out, const char *text, size_t len)
{
	json_text(out, NULL, text, len);
	sink_bytes(out->sink, ":", 1);
	out->needs_comma = false;
}

void json_string(struct json_writer *out, const char *key, const char *text)
{
	json_text(out, key, text, strlen(text));
}

void json_u64(struct json_writer *out, const char *key, uint64_t number)
{
	start_value(out, key);
	sink_decimal(out->sink, number, 0, ' ');
}

void json_s64(struct json_writer *out, const char *key, int64_t number)
{
	start_value(out, key);
	sink_signed(out->sink, number);
}

void json_real(struct json_writer *out, const char *key, double number)
{
	start_value(out, key);
	if (isfinite(number))
		sink_printf(out->sink, "%.15g", number);
	else
		sink_string(out->sink, "null");
}

void json_u64_string(struct json_writer *out, const char *key, uint64_t number)
{
	json_raw(out, key, "\"");
	sink_decimal(out->sink, number, 0, ' ');
	sink_bytes(out->sink, "\"", 1);
}

void json_scaled(struct json_writer *out, const char *key, uint64_t ns, unsigned int digits)
{
	uint64_t unit = 1;

	for (unsigned int i = 0; i < digits; i++)
		unit *= 10;
	json_u64(out, key, ns / unit);
	sink_bytes(out->sink, ".", 1);
	sink_decimal(out->sink, ns % unit, digits, '0');
}

void json_raw(struct json_writer *out, const char *key, const char *json)
{
	start_value(out, key);
	sink_string(out->sink, json);
}
