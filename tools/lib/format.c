// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include "format.h"
#include "proto/decimal.h"

/* A sign and 20 digits, which is the most that any conversion but %s adds. */
#define STEP_MAX 21

enum length {
	LENGTH_INT,
	LENGTH_LONG,
	LENGTH_LONG_LONG,
	LENGTH_SIZE,
};

static char *put_signed(char *to, int64_t value)
{
	if (value < 0)
		*to++ = '-';
	return decimal_put(to, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static char *put_hex(char *to, uint64_t value)
{
	for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
		*to++ = "0123456789abcdef"[value >> shift & 0xf];
	return to;
}

static char *put_string(char *to, const char *end, const char *text)
{
	size_t len;

	if (!text)
		return NULL;
	len = strnlen(text, (size_t)(end - to));
	return to + len < end ? mempcpy(to, text, len) : NULL;
}

static enum length take_length(const char **fmt)
{
	switch (*(*fmt)++) {
	case 'l':
		if (**fmt != 'l')
			return LENGTH_LONG;
		++*fmt;
		return LENGTH_LONG_LONG;
	case 'j':
		return LENGTH_LONG_LONG;
	case 'z':
		return LENGTH_SIZE;
	default:
		--*fmt;
		return LENGTH_INT;
	}
}

/* NOLINTBEGIN(clang-analyzer-valist.Uninitialized): it cannot follow a pointer to a va_list. */

/* On Linux a size_t is as wide as a long, and an intmax_t as a long long. */
static uint64_t take_integer(va_list *args, enum length length, bool is_signed)
{
	if (length == LENGTH_LONG_LONG)
		return va_arg(*args, unsigned long long);
	if (length == LENGTH_INT)
		return is_signed ? (uint64_t)va_arg(*args, int) : va_arg(*args, unsigned int);
	return is_signed ? (uint64_t)va_arg(*args, long) : va_arg(*args, unsigned long);
}

/* Takes the conversion that follows a '%'. Returns NULL for an unsupported conversion. */
static char *put_conversion(char *to, const char *end, const char **fmt, va_list *args)
{
	const enum length length = take_length(fmt);
	const char letter = *(*fmt)++;

	if (letter == 'd' || letter == 'i')
		return put_signed(to, (int64_t)take_integer(args, length, true));
	if (letter == 'u')
		return decimal_put(to, take_integer(args, length, false));
	if (letter == 'x')
		return put_hex(to, take_integer(args, length, false));
	if (length != LENGTH_INT)
		return NULL;
	if (letter == 's')
		return put_string(to, end, va_arg(*args, const char *));
	if (letter != 'c' && letter != '%')
		return NULL;

	*to = (char)(letter == 'c' ? va_arg(*args, int) : '%');
	return to + 1;
}

/* NOLINTEND(clang-analyzer-valist.Uninitialized) */

int perfmark_format_simple(char *text, size_t size, const char *fmt, va_list *args)
{
	const char *end = text + size - STEP_MAX;
	char *to = text;

	while (to && to < end) {
		const char next = *fmt++;

		if (!next)
			return (int)(to - text);
		if (next == '%')
			to = put_conversion(to, end, &fmt, args);
		else
			*to++ = next;
	}
	return -1;
}
