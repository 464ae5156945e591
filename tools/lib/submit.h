/* SPDX-License-Identifier: MIT */
/* Cuts a marker's text to the limit, and sends it on. */
#ifndef PERFMARK_LIB_SUBMIT_H
#define PERFMARK_LIB_SUBMIT_H

#include "dispatch.h"

/* Returns where to cut text that is too long. Bytes that are not UTF-8 are cut at the limit. */
static inline size_t text_cut(const char *text)
{
	for (size_t len = PERFMARK_TEXT_MAX; len > PERFMARK_TEXT_MAX - 4; len--)
		if ((text[len] & 0xc0) != 0x80)
			return len;
	return PERFMARK_TEXT_MAX;
}

ALWAYS_INLINE int submit(struct perfmark_marker marker, const char *text, size_t len)
{
	if (unlikely(len > PERFMARK_TEXT_MAX)) {
		len = text_cut(text);
		marker.flags |= PERFMARK_FLAG_TRUNCATED;
	}
	marker.text_len = (uint32_t)len;
	return dispatch(marker, text);
}

#endif
