// SPDX-License-Identifier: GPL-2.0
#include "analysis/patterns.h"

/* Past this, learning stops, and a pattern that is not known stands for all its texts. */
#define MAX_PATTERNS 4096

struct patterns {
	struct intern_table *names;
	GHashTable *texts; /* pattern -> a set of names, which stops growing once it is too large */
	bool joins_texts;
};

struct patterns *patterns_new(struct intern_table *names)
{
	struct patterns *patterns = g_new0(struct patterns, 1);

	patterns->names = names;
	patterns->texts =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	return patterns;
}

void patterns_free(struct patterns *patterns)
{
	if (patterns)
		g_hash_table_unref(patterns->texts);
	g_free(patterns);
}

/* Returns the length of a word that is all a hexadecimal number with some digit in it, or 0. */
static size_t hex_word(const char *text, size_t len)
{
	size_t at = len > 2 && text[0] == '0' && text[1] == 'x' ? 2 : 0;
	bool has_digit = at;

	for (; at < len && g_ascii_isxdigit(text[at]); at++)
		has_digit |= g_ascii_isdigit(text[at]);
	return has_digit && (at == len || !g_ascii_isalnum(text[at])) ? at : 0;
}

const struct name *pattern_of(struct intern_table *names, const struct marker *marker)
{
	const size_t len = MIN(marker->text_len, PERFMARK_TEXT_MAX);
	const char *text = marker->text;
	char pattern[PERFMARK_TEXT_MAX];
	size_t size = 0;

	for (size_t at = 0; at < len;) {
		const bool starts_word = !at || !g_ascii_isalnum(text[at - 1]);
		size_t number = starts_word ? hex_word(text + at, len - at) : 0;

		while (at + number < len && g_ascii_isdigit(text[at + number]))
			number++;
		pattern[size++] = (char)(number ? '#' : text[at]);
		at += MAX(number, 1);
	}
	return intern_text(names, size ? pattern : "", size);
}

void patterns_learn(struct patterns *patterns, const struct marker *marker)
{
	const struct name *pattern;
	GHashTable *texts;

	if (g_hash_table_size(patterns->texts) == MAX_PATTERNS) {
		patterns->joins_texts = true;
		return;
	}

	pattern = pattern_of(patterns->names, marker);
	texts = g_hash_table_lookup(patterns->texts, pattern);
	if (!texts) {
		texts = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(patterns->texts, (void *)pattern, texts);
	}
	if (g_hash_table_size(texts) <= PATTERN_MAX_TEXTS)
		g_hash_table_add(texts, (void *)marker_intern(patterns->names, marker));
	patterns->joins_texts |= g_hash_table_size(texts) > PATTERN_MAX_TEXTS;
}

const struct name *patterns_phase(const struct patterns *patterns, const struct marker *marker)
{
	if (patterns->joins_texts) {
		const struct name *pattern = pattern_of(patterns->names, marker);
		GHashTable *texts = g_hash_table_lookup(patterns->texts, pattern);

		if (!texts || g_hash_table_size(texts) > PATTERN_MAX_TEXTS ||
		    g_hash_table_size(patterns->texts) == MAX_PATTERNS)
			return pattern;
	}
	return marker_intern(patterns->names, marker);
}

bool patterns_join_texts(const struct patterns *patterns)
{
	return patterns->joins_texts;
}
