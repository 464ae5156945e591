// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "proto/decimal.h"
#include "proto/printf.h"
#include "record/shm/printf_text.h"

/* More than any conversion but %s can give: 309 digits before a point, and 255 after it. */
#define CONVERSION_SIZE 640

/* A double's 53 bits times 10 to this power fit into 128. */
#define MAX_QUICK_PRECISION 18
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023

/* What is left of an entry's first and last part. */
struct operands {
	struct cursor numbers;
	struct cursor strings;
};

static char *put_repeated(char *to, char filler, int count)
{
	return count > 0 ? (char *)memset(to, filler, (size_t)count) + count : to;
}

/* For a conversion with no flags but '-' and '0'. The body has no sign. */
static char *put_padded(char *to, const struct printf_conversion *it, bool is_negative,
			const char *body, size_t len)
{
	const int padding = it->width - (int)len - is_negative;

	if (!it->flags)
		to = put_repeated(to, ' ', padding);
	if (is_negative)
		*to++ = '-';
	if (it->flags == PRINTF_ZEROS)
		to = put_repeated(to, '0', padding);
	to = mempcpy(to, body, len);
	return it->flags & PRINTF_LEFT ? put_repeated(to, ' ', padding) : to;
}

static bool has_plain_flags(const struct printf_conversion *it)
{
	return !(it->flags & ~(unsigned int)(PRINTF_LEFT | PRINTF_ZEROS));
}

/* libc never sees the program's format, only one conversion that is put together again here. */
static char *put_by_libc(char *to, const struct printf_conversion *it, uint64_t bits)
{
	char format[sizeof("%" PRINTF_FLAGS "*.*llx")] = "%", *at = format + 1;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is only printed. */
	const void *pointer = (void *)(uintptr_t)bits;
	const int width = MAX(it->width, 0);
	double number;
	int len;

	for (size_t i = 0; i < strlen(PRINTF_FLAGS); i++)
		if (it->flags & 1U << i)
			*at++ = PRINTF_FLAGS[i];
	at = stpcpy(at,
		    it->class == PRINTF_SIGNED || it->class == PRINTF_UNSIGNED ? "*.*ll" : "*.*");
	*at = it->letter;
	memcpy(&number, &bits, sizeof(number));

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	if (it->class == PRINTF_DOUBLE)
		len = snprintf(to, CONVERSION_SIZE, format, width, it->precision, number);
	else if (it->class == PRINTF_CHARACTER)
		len = snprintf(to, CONVERSION_SIZE, format, width, it->precision, (int)bits);
	else if (it->class == PRINTF_POINTER)
		len = snprintf(to, CONVERSION_SIZE, format, width, it->precision, pointer);
	else
		len = snprintf(to, CONVERSION_SIZE, format, width, it->precision, (long long)bits);
#pragma GCC diagnostic pop
	return len < 0 || len >= CONVERSION_SIZE ? NULL : to + len;
}

static uint64_t narrow(const struct printf_conversion *it, uint64_t bits)
{
	const int unused = it->length == PRINTF_CHAR  ? 56 :
			   it->length == PRINTF_SHORT ? 48 :
			   it->length == PRINTF_INT   ? 32 :
							0;

	return it->class == PRINTF_SIGNED ? (uint64_t)((int64_t)(bits << unused) >> unused) :
					    bits << unused >> unused;
}

static char *put_integer(char *to, const struct printf_conversion *it, uint64_t bits)
{
	const bool is_negative = it->class == PRINTF_SIGNED && (int64_t)bits < 0;
	char digits[DECIMAL_MAX_DIGITS], *end = digits;

	if (!has_plain_flags(it) || it->precision >= 0 || it->letter == 'o' || it->letter == 'X')
		return put_by_libc(to, it, bits);

	if (it->letter != 'x' && it->width <= 0 && !is_negative)
		return decimal_put(to, bits);

	if (it->letter == 'x')
		for (int shift = (63 - __builtin_clzll(bits | 1)) & ~3; shift >= 0; shift -= 4)
			*end++ = "0123456789abcdef"[bits >> shift & 0xf];
	else
		end = decimal_put(digits, is_negative ? -bits : bits);
	return put_padded(to, it, is_negative, digits, (size_t)(end - digits));
}

/* Gives the magnitude times the scale, exactly and with ties to even, if that fits. */
static bool scale_exactly(uint64_t bits, uint64_t scale, uint64_t *result)
{
#ifdef __SIZEOF_INT128__
	const int shift = EXPONENT_BIAS + MANTISSA_BITS - (int)(bits >> MANTISSA_BITS & 0x7ff);
	const uint64_t one = UINT64_C(1) << MANTISSA_BITS;
	unsigned __int128 product = (unsigned __int128)((bits & (one - 1)) | one) * scale;

	*result = 0;
	/* Zero and the subnormals are among the numbers that are too small to show. */
	if (shift >= 128 || shift < 1)
		return shift >= 128;
	product += ((unsigned __int128)1 << (shift - 1)) - 1 + (product >> shift & 1);
	*result = (uint64_t)(product >> shift);
	return *result == product >> shift;
#else
	return false;
#endif
}

/* libc takes five times as long as all the rest of a marker's way to the file. */
static char *put_double(char *to, const struct printf_conversion *it, uint64_t bits)
{
	const int precision = it->precision < 0 ? 6 : it->precision;
	char digits[2 * DECIMAL_MAX_DIGITS + 1], *end;
	uint64_t scale = 1, scaled;

	if (it->letter != 'f' || !has_plain_flags(it) || precision > MAX_QUICK_PRECISION)
		return put_by_libc(to, it, bits);
	for (int i = 0; i < precision; i++)
		scale *= 10;
	if (!scale_exactly(bits, scale, &scaled))
		return put_by_libc(to, it, bits);

	end = decimal_put(digits, scaled / scale);
	if (precision) {
		char *point = end;

		/* The leading 1 keeps the fraction's zeros, and then makes way for the point. */
		end = decimal_put(point, scale + scaled % scale);
		*point = '.';
	}
	return put_padded(to, it, bits >> 63, digits, (size_t)(end - digits));
}

/* The library has applied the precision. */
static char *put_string(char *to, struct printf_conversion *it, struct cursor *in)
{
	const char *text;
	uint16_t len;

	cursor_copy(in, &len, sizeof(len));
	text = cursor_take(in, len);
	it->flags &= PRINTF_LEFT;
	return text ? put_padded(to, it, false, text, len) : NULL;
}

static bool take_stars(struct printf_conversion *it, struct cursor *in)
{
	if (it->width == PRINTF_STAR) {
		const int width = (int)cursor_u64(in);

		if (width < -PRINTF_MAX_NUMBER || width > PRINTF_MAX_NUMBER)
			return false;
		it->flags |= width < 0 ? PRINTF_LEFT : 0;
		it->width = abs(width);
	}
	if (it->precision == PRINTF_STAR) {
		const int precision = (int)cursor_u64(in);

		if (precision > PRINTF_MAX_NUMBER)
			return it->class == PRINTF_STRING;
		it->precision = precision < 0 ? PRINTF_NONE : precision;
	}
	return true;
}

static char *put_conversion(char *to, const char **format, struct operands *in)
{
	struct printf_conversion it = printf_take_conversion(format);

	if (it.class == PRINTF_OTHER || !take_stars(&it, &in->numbers))
		return NULL;

	switch (it.class) {
	case PRINTF_PERCENT:
		return put_repeated(to, '%', 1);
	case PRINTF_STRING:
		return put_string(to, &it, &in->strings);
	case PRINTF_SIGNED:
	case PRINTF_UNSIGNED:
		return put_integer(to, &it, narrow(&it, cursor_u64(&in->numbers)));
	case PRINTF_DOUBLE:
		return put_double(to, &it, cursor_u64(&in->numbers));
	default:
		return put_by_libc(to, &it, cursor_u64(&in->numbers));
	}
}

ssize_t printf_text(char text[PRINTF_TEXT_SIZE], const char *payload, size_t size, uint64_t layout)
{
	const size_t format_at = (uint16_t)layout, strings_at = (uint16_t)(layout >> 16);
	char format[PERFMARK_TEXT_MAX + 1], *to = text;
	const char *at = format;
	struct operands in;

	if (size > PRINTF_MAX_SIZE || strings_at > MIN(size, PERFMARK_TEXT_MAX) ||
	    format_at > strings_at)
		return -1;

	/* The program may change the format while it is parsed, so this is a copy. */
	*(char *)mempcpy(format, payload + format_at, strings_at - format_at) = '\0';
	in.numbers = cursor_over(payload, format_at);
	in.strings = cursor_over(payload + strings_at, size - strings_at);
	while (to && *at && to <= text + PERFMARK_TEXT_MAX) {
		if (*at++ == '%')
			to = put_conversion(to, &at, &in);
		else
			*to++ = at[-1];
	}
	return to && !in.numbers.overrun && !in.strings.overrun ? to - text : -1;
}
