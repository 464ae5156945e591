/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a sample with some of its parts replaced. */
#ifndef MARKREC_PERFDATA_REWRITE_H
#define MARKREC_PERFDATA_REWRITE_H

#include "perfdata/decode.h"

struct rewrite {
	const uint8_t *bytes;
	const struct record *record; /* those bytes, decoded */
	const struct marker *marker; /* a new kind, value and text for a marker, or NULL */

	/* A copy of the stack always goes, with its registers. These frames join the call chain. */
	const uint64_t *frames;
	unsigned int frame_count;
};

/* Returns false if the sample's layout is damaged, or the result is too large for a record. */
bool sample_rewrite(const struct rewrite *rewrite, GByteArray *out);

/* Makes the event describe such samples. */
void event_drop_stack_copy(struct event *event);

#endif
