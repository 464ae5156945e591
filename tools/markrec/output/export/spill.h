/* SPDX-License-Identifier: GPL-2.0 */
/* Lists that together hold a fixed amount of memory, and keep the rest in a temporary file. */
#ifndef MARKREC_OUTPUT_EXPORT_SPILL_H
#define MARKREC_OUTPUT_EXPORT_SPILL_H

#include <glib.h>
#include <stdint.h>

struct spill {
	GPtrArray *lists;
	size_t held; /* bytes in memory */
	int fd; /* or negative */
	uint64_t file_size;
	int error; /* the first, which has been explained. After it, lists are not whole */
	GByteArray *buffer; /* the part of a list that is being read */
};

struct spill_list {
	struct spill *spill;
	unsigned int item_size;
	uint64_t len;
	GArray *chunks; /* where its earlier items are in the file */
	GByteArray *latest;
};

struct spill_cursor {
	const struct spill_list *list;
	unsigned int next_chunk;
	const uint8_t *at;
	size_t left; /* bytes */
};

void spill_init(struct spill *spill);
void spill_release(struct spill *spill);

/* The spill owns the list. */
struct spill_list *spill_list_new(struct spill *spill, unsigned int item_size);
void spill_append(struct spill_list *list, const void *item);

/* Returns NULL after the last. A spill has one cursor at a time, and no appends meanwhile. */
const void *spill_next(struct spill_cursor *cursor);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have parentheses. */
#define spill_for_each(type, item, of)                                                 \
	for (struct spill_cursor item##_cursor = { .list = (of) }; item##_cursor.list; \
	     item##_cursor.list = NULL)                                                \
		for (type * item; (item = spill_next(&item##_cursor));)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
