/* SPDX-License-Identifier: MIT */
/*
 * Globs with *, ?, [SET] and backslash, for the library and for markrec alike. fnmatch() may
 * allocate, and wants a NUL after the text.
 */
#ifndef PERFMARK_PROTO_GLOB_H
#define PERFMARK_PROTO_GLOB_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Steps over one UTF-8 character, and returns a number that sorts as the character does. */
static inline uint32_t glob_character(const char **at, const char *end)
{
	uint32_t character = (uint8_t) * (*at)++;

	for (int i = 1; i < 4 && character >= 0xc0 && *at < end && (**at & 0xc0) == 0x80; i++)
		character = character << 8 | (uint8_t) * (*at)++;
	return character;
}

/* The set is what lies between the brackets. */
static inline bool glob_set_has(const char *set, const char *end, uint32_t character)
{
	const bool negated = *set == '!' || *set == '^';
	bool found = false;

	for (set += negated; set < end;) {
		const uint32_t first = glob_character(&set, end);
		uint32_t last = first;

		if (set + 1 < end && *set == '-') {
			set++;
			last = glob_character(&set, end);
		}
		found |= character >= first && character <= last;
	}
	return found != negated;
}

/* Steps over one element that is not a star, and returns whether the character matches it. */
static inline bool glob_step(const char **at, const char *end, uint32_t character)
{
	const char *next = *at + 1;

	if (**at == '[' && next < end) {
		/* A bracket that comes first in a set is a member. */
		const char *second = next + 1 + (*next == '!' || *next == '^');
		const char *close =
			second < end ? memchr(second, ']', (size_t)(end - second)) : NULL;

		if (close) {
			*at = close + 1;
			return glob_set_has(next, close, character);
		}
	} else if (**at == '?') {
		*at = next;
		return true;
	} else if (**at == '\\' && next < end) {
		*at = next;
	}
	return glob_character(at, end) == character;
}

/* Only the latest star is ever tried again, so the time is at most the product of the lengths. */
static inline bool glob_matches(const char *pattern, size_t pattern_len, const char *text,
				size_t text_len)
{
	const char *const pattern_end = pattern + pattern_len, *const end = text + text_len;
	const char *after_star = NULL, *star_text = text;

	while (text < end) {
		if (pattern < pattern_end && *pattern == '*') {
			after_star = ++pattern;
			star_text = text;
		} else if (pattern == pattern_end ||
			   !glob_step(&pattern, pattern_end, glob_character(&text, end))) {
			if (!after_star)
				return false;
			glob_character(&star_text, end);
			pattern = after_star;
			text = star_text;
		}
	}
	while (pattern < pattern_end && *pattern == '*')
		pattern++;
	return pattern == pattern_end;
}

#endif
