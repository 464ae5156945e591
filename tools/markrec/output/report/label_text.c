// SPDX-License-Identifier: GPL-2.0
#include "output/report/label_text.h"

#define GAP " ... "

/* The gap grows by up to this many bytes on each side, so as to take whole words. */
#define MAX_WORD 16

static bool starts_character(char c)
{
	return (c & 0xc0) != 0x80;
}

/* Returns the offset of the character with that index, or the length. Any bytes will do. */
static size_t offset_of(const GString *text, size_t index)
{
	size_t at = 0;

	while (at < text->len && (!starts_character(text->str[at]) || index--))
		at++;
	return at;
}

/* A statement's end, with its WHERE, says more than its middle. */
static void drop_middle(GString *line, size_t characters, size_t width)
{
	const size_t tail = width / 3;
	size_t from = offset_of(line, width - tail - strlen(GAP));
	size_t until = offset_of(line, characters - tail);
	const char *before = memrchr(line->str, ' ', from + 1);
	const char *after = memchr(line->str + until - 1, ' ', line->len - until + 1);

	if (before && line->str + from - before <= MAX_WORD)
		from = (size_t)(before - line->str);
	if (after && after - (line->str + until) < MAX_WORD)
		until = (size_t)(after - line->str) + 1;
	g_string_erase(line, (gssize)from, (gssize)(until - from));
	g_string_insert(line, (gssize)from, GAP);
}

void append_abridged(GString *out, const struct name *text, size_t width)
{
	g_autoptr(GString) line = g_string_new(NULL);
	size_t characters = 0;

	for (uint32_t i = 0; i < text->len; i++) {
		const bool is_space = g_ascii_isspace(text->text[i]);

		if (is_space &&
		    (!line->len || i + 1 == text->len || g_ascii_isspace(text->text[i + 1])))
			continue;
		g_string_append_c(line, is_space ? ' ' : text->text[i]);
		characters += starts_character(text->text[i]);
	}
	if (characters > width)
		drop_middle(line, characters, width);
	g_string_append_len(out, line->str, (gssize)line->len);
}

void append_label(GString *out, struct label label, size_t width)
{
	g_string_append_printf(out, "%s=", label.key->text);
	if (width)
		append_abridged(out, label.text, width);
	else
		g_string_append(out, label.text->text);
}
