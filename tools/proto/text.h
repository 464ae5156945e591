/* SPDX-License-Identifier: MIT */
/* Copies a marker's text, into a ring or out of it. */
#ifndef PERFMARK_PROTO_TEXT_H
#define PERFMARK_PROTO_TEXT_H

#include <string.h>

/* Up to this length, a text is copied without a call. perfmark.h has the number too. */
#define SHORT_TEXT 32

/* Most texts are short, and calling memcpy() would cost more than copying them. */
static inline __attribute__((always_inline)) void copy_text(char *to, const char *from, size_t len)
{
	if (__builtin_expect(len >= 8 && len <= 16, 1)) {
		memcpy(to, from, 8);
		memcpy(to + len - 8, from + len - 8, 8);
	} else if (__builtin_expect(len > SHORT_TEXT, 0)) {
		/* Knowing the limit, gcc would use "rep movs", which takes longer than all the rest. */
		__asm__("" : "+r"(len));
		memcpy(to, from, len);
	} else if (len > 16) {
		memcpy(to, from, 16);
		memcpy(to + len - 16, from + len - 16, 16);
	} else if (len >= 4) {
		memcpy(to, from, 4);
		memcpy(to + len - 4, from + len - 4, 4);
	} else if (len) {
		to[0] = from[0];
		to[len / 2] = from[len / 2];
		to[len - 1] = from[len - 1];
	}
}

#endif
