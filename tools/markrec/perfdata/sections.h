/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The features of a file, as bytes: a table with a struct file_section for each set bit, and then
 * what those point to.
 */
#ifndef MARKREC_PERFDATA_SECTIONS_H
#define MARKREC_PERFDATA_SECTIONS_H

#include "perfdata/header.h"

#define SECTION_BITS 64

struct sections {
	GBytes *by_bit[SECTION_BITS]; /* NULL for one that is absent */
};

void sections_describe(struct sections *sections, const struct header *header);
void sections_release(struct sections *sections);

/* Appends them to bytes that will start at that offset of the file, and returns their bits. */
uint64_t sections_pack(const struct sections *sections, GByteArray *out, uint64_t offset);

#endif
