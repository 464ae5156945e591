// SPDX-License-Identifier: GPL-2.0
/*
 * Backslashes are not enough. A forge finds @mentions, #references, :emoji: and addresses in the
 * text after Markdown has been parsed, and spares only code. So every word is written as code,
 * unless it is known to be harmless.
 */
#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "output/table/markdown_text.h"

/* Punctuation that stays outside a word's code span. */
#define OPENERS "(\"'"
#define CLOSERS ")\"',.:;"

/* A word of only these, such as "<-", refers to nothing. Backslashes will do for it. */
#define OPERATORS "#*+-<=>?"

/* Forges make links of these ordinary words: "www.", a commit, and a ticket such as GH-12. */
#define LINKED "www|[[:xdigit:]]{7}|\\pL-\\d"
#define LETTERS "[\\pL\\pM\\pN]++"
#define WORD LETTERS "(?:[-'/]" LETTERS ")*+"
#define NUMBER "[-+]?\\d[\\d,]*+(?:\\.\\d+)?%?"

static bool is_harmless(const char *word, size_t len)
{
	static GRegex *harmless;

	if (!harmless)
		harmless = g_regex_new("^(?!.*(?:" LINKED "))(?:" WORD "|" NUMBER ")$",
				       G_REGEX_CASELESS, 0, NULL);
	return g_regex_match_full(harmless, word, (gssize)len, 0, 0, NULL, NULL);
}

/* Backticks stay outside, since readers limit the length of the delimiters that could hold them. */
static void append_code(GString *out, const char *word, size_t len)
{
	bool is_open = false;

	for (const char *at = word; at < word + len; at++) {
		if (is_open == (*at == '`')) {
			g_string_append_c(out, '`');
			is_open = !is_open;
		}
		if (is_open)
			g_string_append_c(out, *at);
		else
			g_string_append(out, "&#96;");
	}
	if (is_open)
		g_string_append_c(out, '`');
}

static void append_bare_word(GString *out, const char *word, size_t len)
{
	if (strspn(word, OPERATORS) >= len) {
		for (size_t i = 0; i < len; i++)
			g_string_append_printf(out, "\\%c", word[i]);
	} else if (is_harmless(word, len)) {
		g_string_append_len(out, word, (gssize)len);
	} else {
		append_code(out, word, len);
	}
}

static void append_word(GString *out, const char *word, size_t len)
{
	const size_t start = strspn(word, OPENERS);
	const bool has_brackets = memchr(word + start, '(', len - start);
	size_t end = len;

	while (end > start && strchr(CLOSERS, word[end - 1]) &&
	       !(has_brackets && word[end - 1] == ')'))
		end--;
	g_string_append_len(out, word, (gssize)start);
	append_bare_word(out, word + start, end - start);
	g_string_append_len(out, word + end, (gssize)(len - end));
}

/* HTML keeps only one space between words. The others, as in a tree's indentation, are entities. */
static void append_spaces(GString *out, size_t count, bool is_between_words)
{
	if (count && is_between_words) {
		g_string_append_c(out, ' ');
		count--;
	}
	for (; count >= 2; count -= 2)
		g_string_append(out, "&emsp;");
	if (count)
		g_string_append(out, "&ensp;");
}

char *markdown_text(const char *text)
{
	GString *out = g_string_new(NULL);

	while (*text) {
		const size_t spaces = strspn(text, " "), len = strcspn(text + spaces, " ");

		append_spaces(out, spaces, out->len && len);
		append_word(out, text + spaces, len);
		text += spaces + len;
	}
	return g_string_free(out, FALSE);
}
