/* SPDX-License-Identifier: MIT */
/*
 * A marker that the recorder formats. Its entry has three parts, with no padding:
 *
 * - 8 bytes for each '*', integer, pointer and double. Of an int, only the lower 32 bits count; a
 *   long is extended to 64 bits as its conversion's sign demands;
 * - the format;
 * - for each string, a 16-bit length and that many bytes.
 *
 * The text is what printf() gives in the C locale, rounding to nearest.
 */
#ifndef PERFMARK_PROTO_PRINTF_H
#define PERFMARK_PROTO_PRINTF_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The most for a width or a precision, except for a string's '*' precision. */
#define PRINTF_MAX_NUMBER 255

#define PRINTF_NONE (-1)
#define PRINTF_STAR (-2)

/* Bit N of a conversion's flags stands for character N. */
#define PRINTF_FLAGS "-0+ #"
#define PRINTF_LEFT 0x1
#define PRINTF_ZEROS 0x2

enum printf_class {
	PRINTF_OTHER, /* not allowed in an entry */
	PRINTF_PERCENT,
	PRINTF_SIGNED,
	PRINTF_UNSIGNED,
	PRINTF_CHARACTER,
	PRINTF_POINTER,
	PRINTF_DOUBLE,
	PRINTF_STRING,
};

enum printf_length {
	PRINTF_CHAR,
	PRINTF_SHORT,
	PRINTF_INT,
	PRINTF_LONG, /* on Linux also size_t and ptrdiff_t */
	PRINTF_LONG_LONG, /* and intmax_t */
};

struct printf_conversion {
	enum printf_class class;
	enum printf_length length;
	unsigned int flags;
	int width;
	int precision;
	char letter;
};

/* An entry's value says where its format and its strings start. */
static inline uint32_t printf_layout(uint16_t format_at, uint16_t strings_at)
{
	return (uint32_t)strings_at << 16 | format_at;
}

/* Leaves the digits of a number that is too large, which then fail as a letter. */
static inline int printf_take_number(const char **at)
{
	int number = PRINTF_NONE;

	if (**at == '*') {
		++*at;
		return PRINTF_STAR;
	}
	while (**at >= '0' && **at <= '9') {
		const int next = (number < 0 ? 0 : number * 10) + **at - '0';

		if (next > PRINTF_MAX_NUMBER)
			break;
		number = next;
		++*at;
	}
	return number;
}

static inline enum printf_length printf_take_length(const char **at)
{
	const char first = **at;
	const bool is_doubled = (first == 'h' || first == 'l') && (*at)[1] == first;

	if (first != 'h' && first != 'l' && first != 'j' && first != 'z' && first != 't')
		return PRINTF_INT;
	*at += 1 + is_doubled;
	if (first == 'h')
		return is_doubled ? PRINTF_CHAR : PRINTF_SHORT;
	return is_doubled || first == 'j' ? PRINTF_LONG_LONG : PRINTF_LONG;
}

static inline enum printf_class printf_classify(char letter, bool has_length, bool is_just_l)
{
	switch (letter) {
	case 'd':
	case 'i':
		return PRINTF_SIGNED;
	case 'u':
	case 'o':
	case 'x':
	case 'X':
		return PRINTF_UNSIGNED;
	case 'a':
	case 'A':
	case 'e' ... 'g':
	case 'E' ... 'G':
		return !has_length || is_just_l ? PRINTF_DOUBLE : PRINTF_OTHER;
	case 'c':
		return has_length ? PRINTF_OTHER : PRINTF_CHARACTER;
	case 'p':
		return has_length ? PRINTF_OTHER : PRINTF_POINTER;
	case 's':
		return has_length ? PRINTF_OTHER : PRINTF_STRING;
	default:
		return PRINTF_OTHER;
	}
}

/* Takes what follows a '%' in a format that ends with a NUL. After PRINTF_OTHER, *at is not valid. */
static inline struct printf_conversion printf_take_conversion(const char **at)
{
	struct printf_conversion it = { .class = PRINTF_PERCENT, .precision = PRINTF_NONE };
	const char *flag, *modifier;

	if (**at == '%') {
		++*at;
		return it;
	}
	for (; **at && **at <= '0' && (flag = strchr(PRINTF_FLAGS, **at)); ++*at)
		it.flags |= 1U << (strlen(PRINTF_FLAGS) - strlen(flag));
	it.width = printf_take_number(at);
	if (**at == '.') {
		++*at;
		it.precision = printf_take_number(at);
		it.precision = it.precision == PRINTF_NONE ? 0 : it.precision;
	}
	modifier = *at;
	it.length = printf_take_length(at);
	it.letter = **at;
	it.class = printf_classify(it.letter, *at != modifier,
				   *at == modifier + 1 && *modifier == 'l');
	++*at;
	return it;
}

#endif
