/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells whether a value leads "markrec show" to a given instance of one span, which it does if that
 * is the slowest with the value. Values share a fixed number of buckets, so a "no" may be too careful.
 */
#ifndef MARKREC_ANALYSIS_VALUE_INDEX_H
#define MARKREC_ANALYSIS_VALUE_INDEX_H

#include "analysis/instance.h"

/* It starts zeroed. */
struct value_index {
	struct value_bucket *buckets;
};

/* Takes every instance of the span. A second pass may give them again. */
void value_index_add(struct value_index *index, const struct instance *instance);
void value_index_release(struct value_index *index);

bool value_index_leads_to(const struct value_index *index, uint64_t value, uint64_t start);

#endif
