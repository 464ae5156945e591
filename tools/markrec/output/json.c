// SPDX-License-Identifier: GPL-2.0
#include <json_object.h>
#include <math.h>

#include "base/escape.h"
#include "output/json.h"

/* Some arrays are one long line. */
#define MAX_PENDING (1 << 20)

void json_out_init(struct json_out *out, struct sink *sink)
{
	*out = (struct json_out){
		.sink = sink,
		.string = json_object_new_string(""),
		.valid = g_string_new(NULL),
	};
}

void json_out_release(struct json_out *out)
{
	sink_end_line(out->sink);
	json_object_put(out->string);
	g_string_free(out->valid, TRUE);
}

static void start_value(struct json_out *out, const char *key)
{
	if (out->needs_comma)
		sink_bytes(out->sink, ",", 1);
	if (out->needs_line || sink_mark(out->sink) > MAX_PENDING)
		sink_end_line(out->sink);
	out->needs_comma = true;
	out->needs_line = false;
	if (key) {
		sink_bytes(out->sink, "\"", 1);
		sink_string(out->sink, key);
		sink_bytes(out->sink, "\":", 2);
	}
}

void json_out_open(struct json_out *out, const char *key, char bracket)
{
	start_value(out, key);
	sink_bytes(out->sink, &bracket, 1);
	out->needs_comma = false;
}

void json_out_close(struct json_out *out, char bracket)
{
	sink_bytes(out->sink, &bracket, 1);
	out->needs_comma = true;
}

/* JSON allows characters that a terminal would obey, and json-c lets them through. */
static void put_quoted(struct sink *sink, const char *quoted)
{
	const char *plain = quoted;

	for (const char *at = quoted; *at; at = g_utf8_next_char(at)) {
		if ((unsigned char)*at < 0x7f || !escape_steers_display(g_utf8_get_char(at)))
			continue;
		sink_bytes(sink, plain, (size_t)(at - plain));
		sink_printf(sink, "\\u%04x", g_utf8_get_char(at));
		plain = g_utf8_next_char(at);
	}
	sink_string(sink, plain);
}

void json_out_text(struct json_out *out, const char *key, const char *text, size_t len)
{
	char *valid = g_string_set_size(out->valid, len * ESCAPE_GROWTH)->str;

	start_value(out, key);
	/* json-c 0.16 leaks a string's storage when it is set to be empty. */
	if (!len) {
		sink_string(out->sink, "\"\"");
		return;
	}
	json_object_set_string_len(out->string, valid,
				   (int)(escape_invalid(valid, text, len) - valid));
	put_quoted(out->sink,
		   json_object_to_json_string_ext(out->string, JSON_C_TO_STRING_NOSLASHESCAPE));
}

void json_out_key(struct json_out *out, const char *text, size_t len)
{
	json_out_text(out, NULL, text, len);
	sink_bytes(out->sink, ":", 1);
	out->needs_comma = false;
}

void json_out_string(struct json_out *out, const char *key, const char *text)
{
	json_out_text(out, key, text, strlen(text));
}

void json_out_number(struct json_out *out, const char *key, uint64_t number)
{
	start_value(out, key);
	sink_decimal(out->sink, number, 0, ' ');
}

void json_out_signed(struct json_out *out, const char *key, int64_t number)
{
	start_value(out, key);
	sink_signed(out->sink, number);
}

void json_out_real(struct json_out *out, const char *key, double number)
{
	start_value(out, key);
	if (isfinite(number))
		sink_printf(out->sink, "%.15g", number);
	else
		sink_string(out->sink, "null");
}

void json_out_exact(struct json_out *out, const char *key, uint64_t number)
{
	json_out_raw(out, key, "\"");
	sink_decimal(out->sink, number, 0, ' ');
	sink_bytes(out->sink, "\"", 1);
}

void json_out_scaled(struct json_out *out, const char *key, uint64_t ns, unsigned int digits)
{
	uint64_t unit = 1;

	for (unsigned int i = 0; i < digits; i++)
		unit *= 10;
	json_out_number(out, key, ns / unit);
	sink_bytes(out->sink, ".", 1);
	sink_decimal(out->sink, ns % unit, digits, '0');
}

void json_out_raw(struct json_out *out, const char *key, const char *json)
{
	start_value(out, key);
	sink_string(out->sink, json);
}
