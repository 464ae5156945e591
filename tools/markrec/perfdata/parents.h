/* SPDX-License-Identifier: GPL-2.0 */
/* Gives the markers that have PERFMARK_FLAG_PARENT to the emitter's parent. */
#ifndef MARKREC_PERFDATA_PARENTS_H
#define MARKREC_PERFDATA_PARENTS_H

#include "perfdata/decode.h"

struct parents;

struct parents *parents_new(void);
void parents_free(struct parents *parents);

/* Both want their records in time order. This takes each birth and exit. */
void parents_update(struct parents *parents, const struct record *record);

/* Makes it the parent's marker, and takes away what is true of the emitter alone. */
void parents_attribute(struct parents *parents, struct record *record);

#endif
