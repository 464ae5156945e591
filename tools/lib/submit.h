/* SPDX-License-Identifier: MIT */
/* Cuts a marker's text to the limit, and sends it on. */
#ifndef PERFMARK_LIB_SUBMIT_H
#define PERFMARK_LIB_SUBMIT_H

#include "dispatch.h"
#include "proto/utf8.h"

ALWAYS_INLINE int submit(struct perfmark_marker marker, const char *text, size_t len)
{
	if (unlikely(len > PERFMARK_TEXT_MAX)) {
		len = utf8_cut(text);
		marker.flags |= PERFMARK_FLAG_TRUNCATED;
	}
	marker.text_len = (uint32_t)len;
	return dispatch(marker, text);
}

#endif
