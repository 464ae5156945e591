/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The feature sections that follow a file's data. On disk they are a table with a struct
 * file_section for each set bit, and then the bytes that the table points to.
 */
#ifndef MARKREC_PERFDATA_FEATURES_H
#define MARKREC_PERFDATA_FEATURES_H

#include "perfdata/header.h"

#define FEATURE_BITS (64 * FEATURE_WORDS)

/* Far above real files, and low enough that a damaged size is refused, not allocated. */
#define MAX_SECTION_SIZE (256 << 20)

struct features {
	GBytes *by_bit[FEATURE_BITS]; /* NULL for an absent feature */
};

struct features features_build(const struct header *header);
void features_set_compression(struct features *features, const struct compression *compression);

/* Builds one feature again from the header, if it is there. */
void features_rewrite(struct features *features, const struct header *header,
		      enum file_feature bit);
void features_release(struct features *features);
#define FEATURES_AUTO __attribute__((cleanup(features_release)))

/* Fills in the header from the features that markrec uses. The file's name is for messages. */
int features_parse(const struct features *features, struct header *header, const char *name);

/* Appends the on-disk form to out, which will lie at that file offset, and gives the bitmap. */
void features_pack(const struct features *features, GByteArray *out, uint64_t offset,
		   uint64_t bits[FEATURE_WORDS]);

#endif
