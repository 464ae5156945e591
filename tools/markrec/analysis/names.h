/* SPDX-License-Identifier: GPL-2.0 */
/* One copy of each text, so that equal texts are equal pointers. */
#ifndef MARKREC_ANALYSIS_NAMES_H
#define MARKREC_ANALYSIS_NAMES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "perfdata/marker.h"

struct name {
	const char *text; /* any bytes, and then a NUL */
	uint32_t len;
	uint32_t id; /* counts from 0, in the order of first use */
};

struct names;

struct names *names_new(void);
void names_free(struct names *names);
const struct name *names_get(struct names *names, const char *text, size_t len);

/* Every struct name, by id. */
const GPtrArray *names_all(const struct names *names);
const struct name *names_get_number(struct names *names, uint64_t number);

static inline const struct name *names_get_string(struct names *names, const char *text)
{
	return names_get(names, text, strlen(text));
}

static inline const struct name *names_get_marker(struct names *names, const struct marker *marker)
{
	return names_get(names, marker->text, marker->text_len);
}

static inline bool name_is(const struct name *name, const char *text, size_t len)
{
	return name->len == len && !memcmp(name->text, text, len);
}

#endif
