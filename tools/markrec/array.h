/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_ARRAY_H
#define MARKREC_ARRAY_H

#include <glib.h>

/* Points item at each element of a GArray in turn. The array must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define array_for_each(type, item, array)                              \
	for (type *item = (array)->len ? (type *)(array)->data : NULL; \
	     item && item < (type *)(array)->data + (array)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define array_of(type) g_array_new(FALSE, TRUE, sizeof(type))
#define array_at(type, array, index) (&g_array_index(array, type, index))

#endif
