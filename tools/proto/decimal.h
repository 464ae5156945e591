/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_PROTO_DECIMAL_H
#define PERFMARK_PROTO_DECIMAL_H

#include <stdint.h>
#include <string.h>

#define DECIMAL_MAX_DIGITS 20

#define DECIMAL_TEN(tens) \
	tens "0" tens "1" tens "2" tens "3" tens "4" tens "5" tens "6" tens "7" tens "8" tens "9"

/* Returns the end of the digits. */
static inline char *decimal_put(char *to, uint64_t value)
{
	static const char pairs[] = DECIMAL_TEN("0") DECIMAL_TEN("1") DECIMAL_TEN("2")
		DECIMAL_TEN("3") DECIMAL_TEN("4") DECIMAL_TEN("5") DECIMAL_TEN("6") DECIMAL_TEN("7")
			DECIMAL_TEN("8") DECIMAL_TEN("9");
	char *end = to + 1, *at;

	for (uint64_t bound = 10; value >= bound && end < to + DECIMAL_MAX_DIGITS; bound *= 10)
		end++;
	for (at = end; value >= 10; value /= 100) {
		at -= 2;
		memcpy(at, &pairs[value % 100 * 2], 2);
	}
	if (at > to)
		*to = (char)('0' + value);
	return end;
}

#endif
