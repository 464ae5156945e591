/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the gaps in one thread's markers. */
#ifndef MARKREC_SPANS_SEQUENCE_H
#define MARKREC_SPANS_SEQUENCE_H

#include <stdbool.h>
#include <stdint.h>

struct sequence {
	bool has_begun;
	bool has_numbers; /* the markers from probes have none, and may come first */
	uint32_t highest;
	uint64_t missing; /* a span is damaged if this is higher at its end than at its begin */
	uint64_t losses;
};

enum sequence_step {
	SEQUENCE_NEXT,
	SEQUENCE_GAP,
	SEQUENCE_JOINED, /* the first that we see is not the thread's first */
	SEQUENCE_RESTART, /* another thread or program has the id; give it this marker anew */
};

/*
 * Markers without numbers have 0, and any loss may have been theirs: `losses` counts the loss
 * records so far. A signal handler can overtake a marker that has its number, which then fills
 * the gap.
 */
static inline enum sequence_step sequence_take(struct sequence *sequence, uint32_t seq,
					       uint64_t losses)
{
	const int32_t skipped = (int32_t)(seq - sequence->highest - 1);
	const bool after_loss = sequence->has_begun && sequence->losses != losses;
	const bool is_first = !sequence->has_numbers;

	sequence->has_begun = true;
	sequence->losses = losses;
	if (!seq && skipped) {
		sequence->missing += after_loss;
		return after_loss ? SEQUENCE_GAP : SEQUENCE_NEXT;
	}
	sequence->has_numbers = true;
	if (skipped < 0 && sequence->highest) {
		if (seq == 1 && sequence->highest > 2)
			return SEQUENCE_RESTART;
		sequence->missing -= sequence->missing > 0;
		return SEQUENCE_NEXT;
	}

	sequence->highest = seq;
	if (!skipped)
		return SEQUENCE_NEXT;
	sequence->missing += is_first ? 0 : (uint32_t)skipped;
	return is_first ? SEQUENCE_JOINED : SEQUENCE_GAP;
}

#endif
