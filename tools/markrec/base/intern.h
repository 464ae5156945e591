/* SPDX-License-Identifier: GPL-2.0 */
/* String interning: one copy of each text, so that equal texts are equal pointers. */
#ifndef MARKREC_BASE_INTERN_H
#define MARKREC_BASE_INTERN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct name {
	const char *text; /* any bytes, and then a NUL */
	uint32_t len;
	uint32_t id; /* counts from 0, in the order of first use */
};

struct intern_table;

struct intern_table *intern_table_new(void);
void intern_table_free(struct intern_table *names);
const struct name *intern_text(struct intern_table *names, const char *text, size_t len);

/* Adds nothing: it returns NULL for a new text. */
const struct name *intern_find(const struct intern_table *names, const char *text, size_t len);

/* Every struct name, by id. */
const GPtrArray *intern_table_all(const struct intern_table *names);
const struct name *intern_number(struct intern_table *names, uint64_t number);

static inline const struct name *intern_string(struct intern_table *names, const char *text)
{
	return intern_text(names, text, strlen(text));
}

/* For a name from another table. NULL gives NULL. */
static inline const struct name *intern_copy(struct intern_table *names, const struct name *name)
{
	return name ? intern_text(names, name->text, name->len) : NULL;
}

static inline bool name_is(const struct name *name, const char *text, size_t len)
{
	return name->len == len && !memcmp(name->text, text, len);
}

#endif
