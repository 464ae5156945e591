/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_PROTO_UTF8_H
#define PERFMARK_PROTO_UTF8_H

#include <linux/perfmark.h>
#include <stddef.h>

/* Returns where to cut text that is too long. Bytes that are not UTF-8 are cut at the limit. */
static inline size_t utf8_cut(const char *text)
{
	for (size_t len = PERFMARK_TEXT_MAX; len > PERFMARK_TEXT_MAX - 4; len--)
		if ((text[len] & 0xc0) != 0x80)
			return len;
	return PERFMARK_TEXT_MAX;
}

#endif
