/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_BASE_ARRAY_H
#define MARKREC_BASE_ARRAY_H

#include <glib.h>
#include <stdint.h>

/* Points item at each element of a GArray in turn. The array must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have parentheses. */
#define array_for_each(type, item, array)                              \
	for (type *item = (array)->len ? (type *)(array)->data : NULL; \
	     item && item < (type *)(array)->data + (array)->len; item++)

/* The same for a GPtrArray that holds no NULL. */
#define pointers_for_each(type, item, array)                                    \
	for (type **item##_at = (type **)(array)->pdata, *item = NULL;          \
	     item##_at && item##_at < (type **)(array)->pdata + (array)->len && \
	     (item = *item##_at);                                               \
	     item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a sort: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define array_of(type) g_array_new(FALSE, TRUE, sizeof(type))
#define array_at(type, array, index) (&g_array_index(array, type, index))

/* In an array that is sorted by the uint64_t at key_offset: how many keys are at most this one. */
static inline unsigned int array_count_up_to(const GArray *array, size_t item_size,
					     size_t key_offset, uint64_t key)
{
	unsigned int low = 0, high = array->len;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;

		if (*(const uint64_t *)(array->data + middle * item_size + key_offset) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
