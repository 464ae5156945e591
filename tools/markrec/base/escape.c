// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/escape.h"

/* Beyond ASCII: C1 controls, line and paragraph separators, and bidirectional controls. */
static bool is_display_control(gunichar c)
{
	return c <= 0x9f || c == 0x61c || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* Returns the length of a multi-byte character that is safe to show, or 0. */
static size_t safe_character(const char *text, size_t len)
{
	const gunichar c = g_utf8_get_char_validated(text, (gssize)len);

	return g_unichar_validate(c) && !is_display_control(c) ?
		       (size_t)g_unichar_to_utf8(c, NULL) :
		       0;
}

static char *escape_byte(char *to, unsigned char byte)
{
	static const char special[] = "\\\n\r\t", letters[] = "\\nrt", hex[] = "0123456789abcdef";
	const char *found = memchr(special, byte, sizeof(special) - 1);

	*to++ = '\\';
	if (found) {
		*to++ = letters[found - special];
	} else {
		*to++ = 'x';
		*to++ = hex[byte >> 4];
		*to++ = hex[byte & 0xf];
	}
	return to;
}

char *escape_text(char *to, const char *text, size_t len)
{
	for (const char *end = text + len; text < end;) {
		const unsigned char byte = (unsigned char)*text;
		size_t safe;

		if (G_LIKELY(byte >= ' ' && byte <= '~' && byte != '\\')) {
			*to++ = *text++;
			continue;
		}
		safe = safe_character(text, (size_t)(end - text));
		to = safe ? mempcpy(to, text, safe) : escape_byte(to, byte);
		text += safe ? safe : 1;
	}
	return to;
}

char *escape_field(char *to, const char *text, size_t len)
{
	for (const char *end = text + len; text < end;) {
		const char *kept = text;

		while (kept < end && *kept != '\\' && *kept != '\n' && *kept != '\t')
			kept++;
		to = escape_text(to, text, (size_t)(kept - text));
		if (kept < end)
			*to++ = *kept++;
		text = kept;
	}
	return to;
}

static char *escape_json_character(char *to, gunichar c)
{
	static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *found = c < 0x80 ? memchr(special, (int)c, sizeof(special) - 1) : NULL;

	if (found)
		return mempcpy(to, (const char[]){ '\\', letters[found - special] }, 2);
	/* JSON allows the display controls, but a terminal would obey them. */
	if (!is_display_control(c))
		return to + g_unichar_to_utf8(c, to);

	to = mempcpy(to, "\\u", 2);
	for (int shift = 12; shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[c >> shift & 0xf];
	return to;
}

char *escape_json(char *to, const char *text, size_t len)
{
	for (const char *end = text + len; text < end;) {
		gunichar c = (unsigned char)*text;

		if (G_LIKELY(c >= ' ' && c <= '~' && c != '\\' && c != '"')) {
			*to++ = *text++;
			continue;
		}
		if (c >= 0x80)
			c = g_utf8_get_char_validated(text, end - text);
		if (g_unichar_validate(c)) {
			to = escape_json_character(to, c);
			text = g_utf8_next_char(text);
		} else {
			*to++ = '\\';
			to = escape_byte(to, (unsigned char)*text++);
		}
	}
	return to;
}

char *escape_string(const char *text)
{
	const size_t len = strlen(text);
	char *escaped = g_malloc(len * ESCAPE_GROWTH + 1);

	*escape_text(escaped, text, len) = '\0';
	return escaped;
}
